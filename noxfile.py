"""`nox` runs every check that needs no GPU. `nox -l` lists them, and `nox -s torch -- -k ssim` picks some."""

import tempfile
import tomllib
from pathlib import Path

import nox

nox.options.default_venv_backend = "venv"

ROOT = Path(__file__).parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
TORCH = "torch==2.13.0"
PEERS = ("scikit-image", "scikit-learn", "scipy", "sdr")
CONTAINERS = ("h5py", "pandas", "xarray")


def install(session: nox.Session, *requirements: str, extras: str = "") -> None:
    package = f".[{extras}]" if extras else "."
    session.install("--no-compile", "pytest", "pytest-xdist", "hypothesis", *requirements, "-e", package)


def test(session: nox.Session, backend: str, *more: str, **env: str) -> None:
    session.run("pytest", "-q", "--numprocesses=2", f"--backend={backend}", *more, *session.posargs, env=env)


@nox.session
def lint(session: nox.Session) -> None:
    session.install("ruff==0.17.8")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session: nox.Session) -> None:
    session.install("--no-compile", "mypy==2.5.0", "-e", ".[plot]")
    session.run("mypy")


@nox.session
def numpy(session: nox.Session) -> None:
    install(session, "array-api-strict", *PEERS, *CONTAINERS, extras="plot")
    test(session, "numpy")


@nox.session
def strict(session: nox.Session) -> None:
    """The Array API standard and nothing more, on a device that is not the default."""
    install(session, "array-api-strict")
    test(session, "strict")


@nox.session
def torch(session: nox.Session) -> None:
    install(session, TORCH, "torchmetrics", extras="torch,plot")
    test(session, "torch,torch-grad")


@nox.session
def jax(session: nox.Session) -> None:
    """Without double precision, which is JAX's default, and with it."""
    install(session, "optax", extras="jax")
    test(session, "jax")
    test(session, "jax-x64")


@nox.session
def dask(session: nox.Session) -> None:
    install(session, "distributed", "zarr", extras="dask")
    test(session, "dask")


@nox.session
@nox.parametrize("backend", ["jax", "torch", "tensorflow"])
def keras(session: nox.Session, backend: str) -> None:
    install(session, {"jax": "jax", "torch": TORCH, "tensorflow": "tensorflow-cpu"}[backend], extras="keras")
    test(session, "keras", KERAS_BACKEND=backend)


@nox.session
def cuda_source(session: nox.Session) -> None:
    """Compile the generated CUDA kernels with NVRTC, and run them on the CPU. Needs g++, but no GPU."""
    install(session, TORCH, "cuda-bindings", "cuda-toolkit[nvrtc,cudart]")
    test(session, "cuda-source")


@nox.session(python="3.11")
def oldest(session: nox.Session) -> None:
    """The lower bounds in pyproject.toml, but for PyTorch's, which is gigabytes to install."""
    extras = [PROJECT["optional-dependencies"][name] for name in ("jax", "dask", "keras", "plot")]
    wanted = [requirement for group in (PROJECT["dependencies"], *extras) for requirement in group]
    pins = [requirement.replace(">=", "==") for requirement in wanted]
    pins.append("pyparsing<3.3")  # later ones warn of Matplotlib 3.9
    install(session, *pins, "array-api-strict", "scikit-learn", "xarray")
    test(session, "numpy,jax,dask", *[f"--ignore=tests/on_{name}" for name in ("numpy", "jax", "dask")])
    test(session, "numpy", *[f"tests/on_numpy/test_{name}.py" for name in ("plots", "replay")])
    test(session, "keras", "tests/on_keras/test_saving.py", KERAS_BACKEND="jax")


@nox.session(python="3.13")
def newest(session: nox.Session) -> None:
    install(session, "array-api-strict", *PEERS, *CONTAINERS, extras="plot")
    test(session, "numpy,strict")


@nox.session
def docs(session: nox.Session) -> None:
    """Build the manual into docs/_build. `nox -s docs -- --write` first rewrites its generated pages."""
    install(session, "sphinx", "myst-parser", "furo")
    session.run("python", "-m", "docs.generate", *session.posargs)
    session.run("sphinx-build", "-q", "-W", "--keep-going", "docs", "docs/_build")


@nox.session
def package(session: nox.Session) -> None:
    """Install as a new user would, in fresh environments outside the checkout, and run the quickstart."""
    session.install("build", "pip>=24")
    with tempfile.TemporaryDirectory() as scratch:
        session.run("python", "-m", "build", "--outdir", scratch, silent=True)
        wheel, sdist = (str(next(Path(scratch).glob(pattern))) for pattern in ("*.whl", "*.tar.gz"))
        installs = [[wheel], [sdist], [f"git+{ROOT.as_uri()}"], [f"{wheel}[torch]", TORCH]]
        installs += [[f"{wheel}[{extra}]"] for extra in ("plot", "jax", "keras", "dask")]
        for number, requirements in enumerate(installs):
            python = f"{scratch}/{number}/bin/python"
            with session.chdir(scratch):
                session.run("python", "-m", "venv", "--without-pip", str(number))
                session.run("pip", "--python", python, "install", "--no-compile", *requirements, silent=True)
                session.run(python, str(ROOT / "docs/examples/quickstart.py"), external=True, silent=True)


@nox.session(default=False)
def gpu(session: nox.Session) -> None:
    """The tests on CuPy, CUDA tensors and CUDA JAX arrays. Without nox: bash .ci/gpu"""
    install(session, "jax[cuda13]", extras="cuda13,torch")
    test(session, "cupy,torch-cuda,jax-cuda", "--numprocesses=0", XLA_PYTHON_CLIENT_PREALLOCATE="false")


@nox.session(default=False)
def benchmarks(session: nox.Session) -> None:
    """Our time, each peer's and the ratio. Arguments after `--` go to `python -m benchmarks`."""
    rivals = ("numexpr", "torchmetrics", "powerboxes", "cython-bbox", "pycocotools", "hotcoco")
    session.install(TORCH, *PEERS, *rivals, ".[plot,torch,jax,keras,dask]")
    session.run("python", "-m", "benchmarks", *session.posargs)

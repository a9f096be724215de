"""The pages that come from the code: `python -m docs.generate` checks them, and `--write` rewrites them."""

import inspect
import operator
import re
import sys
import textwrap
from pathlib import Path

import complexmetrics as cm
from tests.table import LIBRARIES, SUPPORT

FAMILIES = {
    "Errors": "sse mse rmse sae mae nsse nmse nrmse nmse_db nsae nmae ampphaerror evm snr psnr",
    "Likeness": "correlation coherence si_sdr coherence_map ssim",
    "Measures of one array": "fnorm pnorm entropy contrast enl papr point_target",
    "Layouts": "r2c c2r",
    "Classification": "accuracy confusion kappa precision recall f1 jaccard average_accuracy "
    "categorical2onehot onehot2categorical",
    "Detection": "bbox_iou calc_detection_voc_prec_rec calc_detection_voc_ap eval_detection_voc",
    "Losses": "losses.average_cross_entropy losses.mean_square_error losses.compressed_spectral_error",
    "Plots": "plot_confusion plot_precision_recall plot_comparison plot_point_target",
    "Streaming and settings": "Accumulator config",
}
NOTICE = "<!-- Written by `python -m docs.generate --write`. Edit its source, not this page. -->\n"


def signature(name: str, function: object) -> str:
    parameters = inspect.signature(function).parameters.values()  # type: ignore[arg-type]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters if p.name != "self"])
    return textwrap.fill(f"{name}{bare}".replace("'", '"'), 88, subsequent_indent="    ")


def markdown(docstring: str) -> str:
    """A docstring, with its arguments as a list and its example as a code block."""
    text, _, example = docstring.partition("\nExamples:\n")
    text = re.sub(r"^Args:\n", "", text, flags=re.M)
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", text, flags=re.M)
    text = re.sub(r"^        ", "  ", text, flags=re.M).strip()
    return text + (f"\n\n```pycon\n{textwrap.dedent(example).strip()}\n```" if example else "")


def entry(name: str) -> str:
    function = operator.attrgetter(name)(cm)
    call = signature(f"cm.{name}", function)
    text = f"### {name}\n\n```python\n{call}\n```\n\n{markdown(inspect.getdoc(function))}\n"
    if inspect.isclass(function):
        methods = [(n, m) for n, m in vars(function).items() if inspect.isfunction(m) and n[0] != "_"]
        text += "".join(f"\n- `{signature(n, m)}`: {inspect.getdoc(m)}" for n, m in methods) + "\n" * bool(
            methods
        )
    return text


def reference() -> str:
    listed = {name for names in FAMILIES.values() for name in names.split()}
    public = {*cm.__all__, *(f"losses.{name}" for name in cm.losses.__all__)} - {"losses"}
    if listed != public:
        sys.exit(f"FAMILIES and the package disagree on {sorted(listed ^ public)}")
    parts = [
        f"{NOTICE}\n# Reference\n\n"
        "p is the prediction, y the target, e = p − y, and N the number of elements in an item.\n"
        "[Conventions](conventions.md) explains `caxis`, `keepcaxis`, `axis`, `reduction`, "
        "`weights` and `align`.\n"
        "The Keras and PyTorch classes are under [Training](training.md). The examples assume\n"
        "`import complexmetrics as cm` and `import numpy as np`, and the tests run them.\n"
    ]
    for family, names in FAMILIES.items():
        parts += [f"## {family}\n", *map(entry, names.split())]
    return "\n".join(parts)


def support() -> str:
    groups: dict[object, list[str]] = {}
    for name, where in SUPPORT.items():
        groups.setdefault(where, []).append(name)
    rows = [("Functions", *LIBRARIES, "Traced", "Gradients"), ("---",) * (len(LIBRARIES) + 3)]
    for where, names in groups.items():
        marks = [*(library in where.libraries for library in LIBRARIES), where.traced, where.gradients]
        label = ", ".join(f"`{name}`" for name in names) + (f" ({where.note})" if where.note else "")
        rows.append((label, *["yes" if mark else "no" for mark in marks]))
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return (
        f"{NOTICE}\n# Which function runs where\n\n{table}\n"
        "*Traced* means `jax.jit`, `jax.vmap`, `torch.func` and `torch.compile(fullgraph=True)`.\n"
        "*Array API* means any other library that follows the standard, as tested with array-api-strict.\n"
        "The CuPy column has not been run on a GPU: see [GPUs](gpu.md).\n"
        "The plots take arrays of every library.\n"
    )


if __name__ == "__main__":
    for name, text in {"reference.md": reference(), "support.md": support()}.items():
        page = Path(__file__).with_name(name)
        if "--write" in sys.argv:
            page.write_text(text, encoding="utf-8")
        elif page.read_text(encoding="utf-8") != text:
            sys.exit(f"docs/{name} is out of date. Run: python -m docs.generate --write")

"""NVIDIA's compiler takes every generated kernel. It needs no GPU to do so."""

import re

import numpy as np
import pytest
from cuda.bindings import nvrtc

import complexmetrics as cm
from complexmetrics._engine.cuda.kernels import OPTIONS, PRELUDE

from ..table import pairs, two_signals

_AS_CUPY_DOES = ("--std=c++17", "-ftz=true")


def _checked(answer):
    assert answer[0] == nvrtc.nvrtcResult.NVRTC_SUCCESS
    return answer[-1]


def _read(program, size, content):
    text = bytearray(_checked(size(program)))
    _checked(content(program, text))
    return text.decode().rstrip("\0")


def compiled(texts, architecture):
    """The PTX. For an sm_ architecture, machine code is made too. A warning fails."""
    program = _checked(
        nvrtc.nvrtcCreateProgram((PRELUDE + "".join(texts)).encode(), b"kernels.cu", 0, [], [])
    )
    options = [option.encode() for option in (*OPTIONS, *_AS_CUPY_DOES, f"-arch={architecture}")]
    status = nvrtc.nvrtcCompileProgram(program, len(options), options)
    assert not _read(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
    _checked(status)
    ptx = _read(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
    _checked(nvrtc.nvrtcDestroyProgram(program))
    return ptx


def test_every_kernel_compiles(built):
    ptx = compiled(built.texts.values(), "sm_90")
    assert set(re.findall(r"\.entry (\w+)", ptx)) == set(built.texts)
    assert not re.search(r"\b(bar|barrier|atom|shfl)\.", ptx)


@pytest.mark.parametrize("layout", ["complex", "pairs", "planes", "real"])
def test_dense_input_is_read_16_bytes_at_a_time(machine, monkeypatch, layout):
    monkeypatch.setattr(machine, "dry", True)
    caxis = {"pairs": -1, "planes": 0}.get(layout)
    arrays = two_signals((4, 8), np.float32 if layout == "real" else np.complex64, 0)
    cm.mse(*[x if caxis is None else pairs(x, caxis) for x in arrays], caxis=caxis)
    loads = re.findall(r"ld\.global\S*", compiled([machine.texts[machine.launched[0]]], "sm_75"))
    assert loads
    assert all(re.search(r"\.v4\.[fbu]32|\.v2\.[fbu]64", load) for load in loads), loads

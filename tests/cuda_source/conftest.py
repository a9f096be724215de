import numpy as np
import pytest

import complexmetrics as cm

from ..fused_cases import CASES
from .host import Machine, install


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A machine that has the kernels of every case, found by a run that launches nothing."""
    machine = Machine(tmp_path_factory.mktemp("kernels"))
    with pytest.MonkeyPatch.context() as patch, cm.config(fuse_cuda=True):
        install(machine, patch)
        machine.dry = True
        for case in CASES:
            case(np.asarray)
        machine.dry = False
    machine.build()
    return machine


@pytest.fixture
def machine(built, monkeypatch, capfd):
    """The fused runner, switched on and running on the CPU."""
    install(built, monkeypatch)
    built.launched.clear()
    with cm.config(fuse_cuda=True):
        yield built
    assert not capfd.readouterr().err

import re
import runpy
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch

EXAMPLE = str(Path(__file__).parents[2] / "docs" / "examples" / "autofocus.py")


@pytest.fixture(autouse=True)
def one_thread():
    """On a busy machine, threads wait for each other far longer than these small operations take."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def test_autofocus_recovers_the_phase_error():
    example = runpy.run_path(EXAMPLE)
    echoes, error = example["simulate"]()
    estimate = example["autofocus"](echoes)

    def rms_about_a_line(phase):
        pulses, phase = np.arange(len(phase)), np.unwrap(phase.numpy())
        return np.std(phase - np.polyval(np.polyfit(pulses, phase, 1), pulses))

    assert rms_about_a_line(error) > 2
    assert rms_about_a_line(estimate - error) < 0.06


def test_the_script_sharpens_the_image_and_draws_it(tmp_path, monkeypatch, capsys):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLE, run_name="__main__")
    plt.close("all")
    blurred, focused, true, left = map(float, re.findall(r"\d+\.\d+", capsys.readouterr().out))
    assert focused == pytest.approx(true, abs=0.05)
    assert blurred > true + 2
    assert left < 0.06
    assert plt.imread("autofocus.png").std() > 0.1

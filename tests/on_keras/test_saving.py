"""The stored format. A model that was saved once must go on loading, so never edit these configs."""

import json
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest

import complexmetrics as cm
import complexmetrics.keras as ck
from complexmetrics._keras.samplewise import FUNCTIONS

from .models import classified, close, compiled, pairs

PRED = np.complex64([[0.5 + 0.25j, 0.5 + 0.75j], [0.5, 0.5], [0.25, 0.75]])
TARGET = np.float32([[1, 0], [0, 0], [0, 1]])
FIRST, LAST = 1.5 * np.log(2), np.log(4 / 3)
LOSS = {"name": "a", "reduction": "sum_over_batch_size"}
METRIC = {"name": "a", "dtype": "float32"}

STORED = [
    ("ComplexAverageCrossEntropy", {**LOSS, "class_weights": [1, 2], "axis": -1}, (FIRST + 2 * LAST) / 3),
    ("ComplexWeightedAverageCrossEntropy", {**LOSS, "weights": [10.0, 1.0]}, (10 * FIRST + LAST) / 3),
    ("ComplexAverageCrossEntropyIgnoreUnlabeled", {**LOSS, "ignore_unlabeled": True}, (FIRST + LAST) / 2),
    (
        "ComplexWeightedAverageCrossEntropyIgnoreUnlabeled",
        {**LOSS, "weights": [10.0, 1.0], "ignore_unlabeled": True},
        (10 * FIRST + LAST) / 2,
    ),
    ("ComplexMeanSquareError", {**LOSS, "reduction": "sum"}, 1.625),
    ("Loss", {**LOSS, "fn": "sse", "axis": [1]}, 1.75 / 3),
    (
        "Metric",
        {**METRIC, "fn": "losses.average_cross_entropy", "ignore_unlabeled": True},
        (FIRST + LAST) / 2,
    ),
    ("ComplexAccuracy", METRIC, 0.5),
    ("ComplexCategoricalAccuracy", {**METRIC, "score": "real"}, 1),
    ("ComplexAverageAccuracy", METRIC, 0.5),
    ("ComplexCohenKappa", METRIC, 0),
    ("ComplexPrecision", {**METRIC, "average": "macro"}, 0.25),
    ("ComplexRecall", {**METRIC, "average": None}, [0, 1]),
    ("ComplexF1Score", {**METRIC, "average": "micro"}, 0.5),
]


@pytest.mark.parametrize(("name", "config", "expected"), STORED, ids=[row[0] for row in STORED])
def test_a_stored_config_loads_and_is_written_back_unchanged(name, config, expected):
    stored = {"class_name": name, "config": config, "registered_name": f"complexmetrics>{name}"}
    loaded = keras.saving.deserialize_keras_object({"module": "complexmetrics.keras", **stored})
    assert type(loaded) is getattr(ck, name)
    close(loaded(TARGET, PRED), expected)
    assert json.loads(json.dumps(keras.saving.serialize_keras_object(loaded))).items() >= stored.items()


def test_every_class_and_function_has_its_stored_name():
    assert sorted(row[0] for row in STORED) == sorted(ck.__all__)
    errors = (
        "ampphaerror coherence evm mae mse nmae nmse nmse_db nrmse nsae nsse psnr rmse sae si_sdr sse ssim"
    )
    losses = ["average_cross_entropy", "compressed_spectral_error", "mean_square_error"]
    assert set(FUNCTIONS) == {*errors.split(), *[f"losses.{name}" for name in losses]}


RELOAD = """
import json, sys, keras, complexmetrics.keras
from tests.on_keras.models import classified, pairs
p, _, y = classified(6, 3)
print(json.dumps(keras.models.load_model(sys.argv[1]).evaluate(pairs(p), y, return_dict=True, verbose=0)))
"""


def test_a_trained_model_loads_in_a_fresh_process(tmp_path):
    p, _, y = classified(6, 3)
    loss = ck.ComplexWeightedAverageCrossEntropyIgnoreUnlabeled(
        keras.ops.array([1.0, 2, 3]), gamma=np.float32(2)
    )
    metrics = [ck.ComplexF1Score(average="weighted"), ck.Metric(cm.psnr, vpeak=np.uint8(2), axis=(1,))]
    model = compiled(p, loss=loss, metrics=metrics, rate=0.1)
    model.fit(pairs(p), y, verbose=0)
    model.save(tmp_path / "model.keras")
    command = [sys.executable, "-c", RELOAD, tmp_path / "model.keras"]
    child = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
    expected = model.evaluate(pairs(p), y, return_dict=True, verbose=0)
    assert json.loads(child.stdout.splitlines()[-1]) == pytest.approx(expected)

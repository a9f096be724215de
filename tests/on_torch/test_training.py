import complexmetrics as cm

from ..examples import example


def test_the_example_learns():
    accuracy, optimal = example("train_torch")(per_class=2000, length=16, epochs=10)
    assert 0.75 < accuracy < optimal + 0.01


def test_class_weights_find_the_rare_class_of_a_segmentation():
    matrices = example("segmentation")(steps=40, size=16)
    assert cm.recall(matrices["weighted"])[2] > cm.recall(matrices["unweighted"])[2] + 0.1
    assert cm.average_accuracy(matrices["weighted"]) > 0.6

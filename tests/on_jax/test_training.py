from ..examples import example


def test_the_example_learns():
    accuracy, optimal = example("train_jax")(per_class=2000, length=16, epochs=10)
    assert 0.75 < accuracy < optimal + 0.01

from pathlib import Path

import keras
import pytest

collect_ignore = [] if keras.backend.backend() == "tensorflow" else ["test_tensorflow.py"]

# Keras calls np.array on torch tensors, whose __array__ lacks NumPy 2's copy argument.
KERAS_OWN_WARNING = "ignore:__array__ implementation doesn't accept a copy:DeprecationWarning:keras"


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent == Path(__file__).parent:
            item.add_marker(pytest.mark.filterwarnings(KERAS_OWN_WARNING))

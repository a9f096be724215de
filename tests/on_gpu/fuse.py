"""A plugin that runs any tests with the fused runner: `python -m pytest -p tests.on_gpu.fuse`."""

import complexmetrics as cm


def pytest_configure(config):
    cm.config(fuse_cuda=True)

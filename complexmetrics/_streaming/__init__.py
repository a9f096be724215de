"""One result from many batches, by the merges that the engine has already."""

from .accumulator import Accumulator

__all__ = ["Accumulator"]

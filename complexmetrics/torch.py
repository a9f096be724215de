"""The losses as PyTorch modules, with the class axis at 1, and `sync` for distributed evaluation.

A module takes the options of its function in `complexmetrics.losses`. Its `state_dict()` holds
the class weights, if it has any, under the key "class_weights".
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

try:
    import torch
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "complexmetrics.torch needs PyTorch: pip install 'complexmetrics[torch]'", name=error.name
    ) from error

from . import losses
from ._adapting import check_option_names, checked_class_weights
from ._arrays.options import reduction_word
from ._arrays.types import Array
from ._streaming import Accumulator

__all__ = [
    "ComplexAverageCrossEntropy",
    "ComplexAverageCrossEntropyIgnoreUnlabeled",
    "ComplexMeanSquareError",
    "ComplexWeightedAverageCrossEntropy",
    "ComplexWeightedAverageCrossEntropyIgnoreUnlabeled",
    "sync",
]


class _Loss(torch.nn.Module):
    def __init__(
        self, function: Callable[..., Array], reduction: str | None, options: dict[str, Any]
    ) -> None:
        super().__init__()
        check_option_names(type(self).__name__, function, options)
        self.reduction = reduction_word(reduction) or "none"
        # torch.compile would take a NumPy scalar for a tensor.
        self.options = {name: x.item() if isinstance(x, np.generic) else x for name, x in options.items()}

    def _options_for(self, pred: torch.Tensor) -> dict[str, Any]:
        # As in torch.nn, a vector is one sample without its batch axis.
        return {"axis": 1 if pred.ndim > 1 else 0, "reduction": self.reduction, **self.options}

    def extra_repr(self) -> str:
        options = {"reduction": self.reduction, **self.options}
        return ", ".join(f"{name}={value!r}" for name, value in options.items())


def _buffer(weights: Array) -> torch.Tensor:
    """A floating copy, with the dtype and device that `torch.as_tensor` would choose."""
    values = checked_class_weights(weights)
    if isinstance(weights, torch.Tensor):
        copy = weights.detach().clone()
    else:
        is_double = hasattr(weights, "dtype") and values.dtype.name == "float64"
        copy = torch.tensor(values.tolist(), dtype=torch.float64 if is_double else None)
    return copy if copy.is_floating_point() else copy.to(torch.get_default_dtype())


class ComplexAverageCrossEntropy(_Loss):
    """½·[CCE(Re p, y) + CCE(Im p, y)]: `losses.average_cross_entropy`, with `axis=1` by default.

    Examples:
        >>> print(ComplexAverageCrossEntropy()(torch.tensor([[0.5 + 0.25j, 0.5 + 0.75j]]), torch.tensor([0])))
        tensor(1.0397)
    """

    class_weights: torch.Tensor | None

    def __init__(
        self, *, class_weights: Array | None = None, reduction: str | None = "mean", **options: Any
    ) -> None:
        super().__init__(losses.average_cross_entropy, reduction, options)
        self.register_buffer("class_weights", None if class_weights is None else _buffer(class_weights))

    def forward(
        self, pred: torch.Tensor, target: torch.Tensor, sample_weight: torch.Tensor | None = None
    ) -> torch.Tensor:
        weights = self.class_weights
        if weights is not None and weights.is_complex():  # as `.to(torch.complex64)` leaves a buffer
            weights = weights.real
        return losses.average_cross_entropy(
            pred, target, class_weights=weights, sample_weight=sample_weight, **self._options_for(pred)
        )


class ComplexWeightedAverageCrossEntropy(ComplexAverageCrossEntropy):
    """The average cross entropy of each sample, times Σ w·y for one weight w per class.

    Examples:
        >>> loss = ComplexWeightedAverageCrossEntropy([10, 1])
        >>> print(loss(torch.tensor([[0.5 + 0.25j, 0.5 + 0.75j]]), torch.tensor([0])))
        tensor(10.3972)
    """

    def __init__(self, weights: Array, **options: Any) -> None:
        super().__init__(class_weights=weights, **options)


class ComplexAverageCrossEntropyIgnoreUnlabeled(ComplexAverageCrossEntropy):
    """The average cross entropy, with all-zero target rows left out of the sum and of the count.

    Examples:
        >>> loss = ComplexAverageCrossEntropyIgnoreUnlabeled()
        >>> print(loss(torch.full((2, 2), 0.5), torch.tensor([[1, 0], [0, 0]])))
        tensor(0.6931)
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"ignore_unlabeled": True, **options})


class ComplexWeightedAverageCrossEntropyIgnoreUnlabeled(ComplexAverageCrossEntropyIgnoreUnlabeled):
    """The average cross entropy times Σ w·y, over the samples that are labelled.

    Examples:
        >>> loss = ComplexWeightedAverageCrossEntropyIgnoreUnlabeled([10, 1])
        >>> print(loss(torch.full((2, 2), 0.5), torch.tensor([[1, 0], [0, 0]])))
        tensor(6.9315)
    """

    def __init__(self, weights: Array, **options: Any) -> None:
        super().__init__(class_weights=weights, **options)


class ComplexMeanSquareError(_Loss):
    """The mean of |p − y|²: `losses.mean_square_error`, with `axis=1` by default.

    **A real target beside a complex prediction becomes y + iy.**

    Examples:
        >>> print(ComplexMeanSquareError()(torch.tensor([[1 + 1j, 1j]]), torch.tensor([[1, 0]])))
        tensor(0.5000)
    """

    def __init__(self, *, reduction: str | None = "mean", **options: Any) -> None:
        super().__init__(losses.mean_square_error, reduction, options)

    def forward(
        self, pred: torch.Tensor, target: torch.Tensor, sample_weight: torch.Tensor | None = None
    ) -> torch.Tensor:
        return losses.mean_square_error(pred, target, sample_weight=sample_weight, **self._options_for(pred))


def sync(acc: Accumulator, group: Any = None) -> Accumulator:
    """The merge of every rank's accumulator, in rank order, on the device of this rank's.

    Every rank of the `torch.distributed` process `group` (by default, all) must call it, and each
    gets the same result. `acc` is left as it was.

    Examples:
        >>> total = sync(acc).compute()  # doctest: +SKIP
    """
    gathered: list[Any] = [None] * torch.distributed.get_world_size(group)
    torch.distributed.all_gather_object(gathered, acc, group)
    return functools.reduce(Accumulator.merge, gathered, acc.cleared())

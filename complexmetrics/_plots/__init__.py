"""The plots. Matplotlib is imported only when one is drawn."""

from .comparison import plot_comparison
from .confusion import plot_confusion
from .point_target import plot_point_target
from .precision_recall import plot_precision_recall

__all__ = ["plot_comparison", "plot_confusion", "plot_point_target", "plot_precision_recall"]

"""What the pictures share."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MAIN = "#1f6fb4"
MUTED = "#a6adb5"
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties for a user's words, in which a dollar sign is not mathematics."""


def new_figure(width: float, height: float) -> Figure:
    """Sizes are in inches."""
    return plt.figure(figsize=(width, height), layout="constrained")


def prepare(ax: Axes | None, width: float = 5, height: float = 3.2) -> Axes:
    """The given axes, or new ones of this size."""
    if ax is None:
        ax = new_figure(width, height).add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax

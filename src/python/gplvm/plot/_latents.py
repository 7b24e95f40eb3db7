"""The latent map."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from gplvm import GPLVM
from gplvm.plot._style import MAIN, MUTED, PLAIN_TEXT, prepare

_COLOURS = matplotlib.color_sequences["tab10"]
_MARKERS = "o^"
_MOST_CLASSES = len(_COLOURS) * len(_MARKERS)
_MOST_ELLIPSES = 1000
_LONGEST_LABEL = 30


def latent_map(
    model: GPLVM,
    labels: ArrayLike | str | None = None,
    *,
    dimensions: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The training rows on two latent dimensions, by default the most relevant.

    `labels` has a class or a number for each row, or names one of the model's `row_labels_`. The
    default is the first of those that has few classes. An ellipse spans two standard deviations
    each way. With one latent dimension, the row number is the second axis.
    """
    check_is_fitted(model)
    count, width = model.embedding_.shape
    chosen = list(np.argsort(-model.relevance_)[:2] if dimensions is None else dimensions)
    if len(chosen) != min(2, width) or not all(q in range(width) for q in chosen):
        raise ValueError(f"dimensions must be {min(2, width)} numbers from 0 to {width - 1}")
    values, title = _find_labels(model, labels)
    points = model.embedding_[:, chosen]
    spread = 2 * np.sqrt(model.embedding_variance_[:, chosen])

    ax = prepare(ax, 6.5, 5)
    ax.set_title("Latent map, with 2 standard deviations")
    ax.set_xlabel(f"dimension {chosen[0] + 1}")
    ax.set_ylabel(f"dimension {chosen[1] + 1}" if width > 1 else "row")
    if width == 1:
        points = np.column_stack([points, np.arange(1, count + 1)])
    colours = _draw_points(ax, points, values, title)

    shown = np.random.default_rng(0).permutation(count)[:_MOST_ELLIPSES]
    if width == 1:
        (x, y), reach = points[shown].T, spread[shown, 0]
        ax.hlines(y, x - reach, x + reach, colors=colours[shown].tolist(), alpha=0.4, zorder=1)
    else:
        widths, heights = 2 * spread[shown].T
        ellipses = EllipseCollection(
            widths,
            heights,
            0,
            units="xy",
            offsets=points[shown],
            offset_transform=ax.transData,
            facecolors="none",
            edgecolors=colours[shown],
            linewidths=0.6,
            alpha=0.3,
            zorder=1,
        )
        ax.add_collection(ellipses, autolim=False)
    return ax


def _find_labels(model: GPLVM, labels: ArrayLike | str | None) -> tuple[NDArray[Any] | None, str]:
    columns = model.row_labels_
    if labels is None:
        labels = next((k for k, v in columns.items() if len(set(v)) <= _MOST_CLASSES), None)
        if labels is None:
            return None, ""
    if isinstance(labels, str):
        if labels not in columns:
            raise ValueError(f"labels is {labels!r}, but the model's labels are {list(columns)}")
        return np.asarray(columns[labels]), labels
    values = np.asarray(labels)
    if values.shape != model.embedding_.shape[:1]:
        raise ValueError(f"labels must have shape {model.embedding_.shape[:1]}, not {values.shape}")
    return values, ""


def _draw_points(ax: Axes, points: Any, labels: NDArray[Any] | None, title: str) -> NDArray[Any]:
    """Returns each row's colour."""
    count = len(points)
    style: dict[str, Any] = {
        "s": np.clip(12000 / count, 1, 30),
        "linewidths": 0,
        "rasterized": count > 5000,
        "zorder": 2,
    }
    colours = np.tile(matplotlib.colors.to_rgba(MAIN if labels is None else MUTED), (count, 1))
    if labels is None:
        ax.scatter(*points.T, color=MAIN, **style)
        return colours

    names = labels.astype(str)
    sizes = Counter(names.tolist())
    numbers = _as_numbers(labels)
    if numbers is not None and len(sizes) > _MOST_CLASSES:
        palette = matplotlib.colormaps["viridis"].with_extremes(bad=MUTED)
        x, y = points.T
        dots = ax.scatter(x, y, c=numbers, cmap=palette, plotnonfinite=True, **style)
        ax.figure.colorbar(dots, ax=ax).set_label(title, **PLAIN_TEXT)
        return np.asarray(dots.to_rgba(np.ma.masked_invalid(numbers)))

    commonest = [name for name, _ in sizes.most_common(_MOST_CLASSES)]
    classes = sorted(commonest, key=_natural_order if numbers is None else float)
    handles = []
    for i, name in enumerate(classes):
        members = names == name
        colour, marker = _COLOURS[i % len(_COLOURS)], _MARKERS[i // len(_COLOURS)]
        colours[members] = matplotlib.colors.to_rgba(colour)
        handles.append(ax.scatter(*points[members].T, color=colour, marker=marker, **style))
    if len(sizes) > len(classes):
        others = points[~np.isin(names, classes)]
        style["zorder"] = 1.5
        handles.append(ax.scatter(*others.T, color=MUTED, marker="s", **style))
        classes.append(f"{len(sizes) - len(classes)} others")
    _add_legend(ax, handles, classes, title, np.sqrt(40 / style["s"]))
    return colours


def _natural_order(name: str) -> str:
    """Puts "day 2" before "day 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def _as_numbers(labels: NDArray[Any]) -> NDArray[np.float64] | None:
    try:
        return labels.astype(str).astype(np.float64)
    except ValueError:
        return None


def _add_legend(ax: Axes, handles: list[Any], names: list[str], title: str, scale: float) -> None:
    # The words go in afterwards, because a legend drops a name that starts with an underscore.
    legend = ax.legend(
        handles,
        ["?"] * len(handles),
        title=title or None,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        markerscale=scale,
        fontsize="small",
    )
    legend.get_title().set(**PLAIN_TEXT)
    for text, name in zip(legend.get_texts(), names, strict=True):
        short = name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"
        text.set(text=short, **PLAIN_TEXT)

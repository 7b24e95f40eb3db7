"""Training rows as the model gives them back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from gplvm import GPLVM
from gplvm.plot._style import MAIN, PLAIN_TEXT, new_figure, prepare

_MOST_NAMED_COLUMNS = 16


def reconstructions(
    model: GPLVM,
    X: Any = None,
    *,
    rows: Sequence[int] | None = None,
    image_shape: tuple[int, int] | None = None,
    figure: FigureBase | None = None,
) -> FigureBase:
    """Some training rows decoded from their latents, beside the training data X if it is given.

    With `image_shape` (height, width) they are images. Otherwise they are curves over the columns,
    with two predictive standard deviations. The default rows are spread along the most relevant
    dimension.
    """
    check_is_fitted(model)
    count, columns = len(model.embedding_), model.n_features_in_
    if rows is None:
        order = np.argsort(model.embedding_[:, model.relevance_.argmax()])
        shown = min(count, 4 if image_shape is None else 10)
        rows = order[(2 * np.arange(shown) + 1) * count // (2 * shown)].tolist()
    rows = list(rows)
    if not rows or not all(row in range(count) for row in rows):
        raise ValueError(f"rows must hold at least one number, from 0 to {count - 1}")
    if image_shape is not None and (
        len(image_shape) != 2 or min(image_shape) < 1 or np.prod(image_shape) != columns
    ):
        raise ValueError(f"image_shape must be two sizes whose product is {columns}")
    observed = None if X is None else _rows_of(model, X, rows)
    mean, variance = model.inverse_transform(
        model.embedding_[rows], variance=model.embedding_variance_[rows], return_variance=True
    )

    if figure is None:
        figure = new_figure(12, 3)
    if image_shape is None:
        figure.suptitle("Reconstructions, with 2 standard deviations")
        names = getattr(model, "feature_names_in_", None)
        _draw_curves(figure, rows, mean, 2 * np.sqrt(variance), observed, names)
    else:
        figure.suptitle("Reconstructions")
        strips = {"model": mean} if observed is None else {"data": observed, "model": mean}
        _draw_images(figure, rows, strips, image_shape)
    return figure


def _rows_of(model: GPLVM, X: Any, rows: list[int]) -> Any:
    shape = len(model.embedding_), model.n_features_in_
    if np.shape(X) != shape:
        raise ValueError(f"X must be the training data, of shape {shape}, not {np.shape(X)}")
    if not scipy.sparse.issparse(X):
        frame = hasattr(X, "iloc")
        return X.iloc[rows].to_numpy(float, na_value=np.nan) if frame else np.asarray(X)[rows]
    entries = X.tocsr()[rows].tocoo()
    dense = np.full(entries.shape, 0.0 if model.sparse_absent == "zero" else np.nan)
    dense[entries.row, entries.col] = entries.data
    return dense


def _draw_curves(
    figure: FigureBase, rows: list[int], mean: Any, reach: Any, observed: Any, names: Any
) -> None:
    x = np.arange(1, mean.shape[1] + 1)
    for i, ax in enumerate(figure.subplots(1, len(rows), sharey=True, squeeze=False)[0]):
        prepare(ax).set_title(f"row {rows[i] + 1}", fontsize="medium")
        ax.fill_between(x, mean[i] - reach[i], mean[i] + reach[i], color=MAIN, alpha=0.25, lw=0)
        ax.plot(x, mean[i], color=MAIN, linewidth=1, marker="_" * (len(x) == 1), label="model")
        if observed is not None:
            ax.plot(x, observed[i], ".", color="black", markersize=4, label="data")
            if i == 0:
                ax.legend(frameon=False, fontsize="small")
        if names is not None and len(x) <= _MOST_NAMED_COLUMNS:
            ax.set_xticks(x, [name[:16] for name in names], rotation=90, size="small", **PLAIN_TEXT)
        else:
            ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
            ax.set_xlabel("column")


def _draw_images(
    figure: FigureBase, rows: list[int], strips: dict[str, Any], shape: tuple[int, int]
) -> None:
    values = np.stack(list(strips.values()))
    low, high = np.nanquantile(values, [0.01, 0.99])
    axes = figure.subplots(len(strips), len(rows), squeeze=False)
    for (strip, i), ax in np.ndenumerate(axes):
        ax.set(xticks=[], yticks=[], facecolor=MAIN)  # The background shows through holes.
        ax.imshow(values[strip, i].reshape(shape), cmap="gray", vmin=low, vmax=high)
    for ax, row in zip(axes[0], rows, strict=True):
        ax.set_title(f"row {row + 1}", fontsize="small")
    for ax, name in zip(axes[:, 0], strips, strict=True):
        ax.set_ylabel(name)

"""All the pictures of a model as one."""

from typing import Any

from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from gplvm import GPLVM
from gplvm.plot._latents import latent_map
from gplvm.plot._reconstructions import reconstructions
from gplvm.plot._style import new_figure
from gplvm.plot._training import elbo_trace, relevance_bars


def overview(
    model: GPLVM,
    labels: ArrayLike | str | None = None,
    *,
    X: Any = None,
    image_shape: tuple[int, int] | None = None,
) -> Figure:
    """The latent map, relevance bars, ELBO trace and reconstructions, with their arguments."""
    figure = new_figure(12, 9)
    grid = figure.add_gridspec(2, height_ratios=[2, 1])
    top, bottom = map(figure.add_subfigure, (grid[0], grid[1]))
    axes = top.subplot_mosaic([["map", "relevance"], ["map", "elbo"]], width_ratios=[3, 2])
    latent_map(model, labels, ax=axes["map"])
    relevance_bars(model, ax=axes["relevance"])
    elbo_trace(model, ax=axes["elbo"])
    reconstructions(model, X, image_shape=image_shape, figure=bottom)
    return figure

"""What a fit found, and how it got there."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from gplvm import GPLVM
from gplvm.plot._style import MAIN, MUTED, prepare


def relevance_bars(model: GPLVM, *, ax: Axes | None = None) -> Axes:
    """Each latent dimension's inverse lengthscale. Dimensions are numbered from 1."""
    check_is_fitted(model)
    count = len(model.relevance_)
    ax = prepare(ax)
    ax.bar(np.arange(1, count + 1), model.relevance_, color=MAIN)
    ax.xaxis.set_major_locator(MaxNLocator(16, integer=True, min_n_ticks=1))
    ax.set(title="Relevance", xlabel="dimension", ylabel="1 / lengthscale", xlim=(0.4, count + 0.6))
    return ax


def elbo_trace(model: GPLVM, *, ax: Axes | None = None) -> Axes:
    """The bound during the fit, and its final value. A start far below the rest is cut off."""
    check_is_fitted(model)
    trace = model.elbo_trace_
    ax = prepare(ax)
    ax.axhline(model.elbo_, color=MUTED, linestyle="--", linewidth=1)
    ax.plot(np.arange(1, len(trace) + 1), trace, color=MAIN, marker="." if len(trace) < 30 else "")
    finite = trace[np.isfinite(trace)]
    if len(finite) > 0:
        low, high = np.quantile(finite, 0.05), max(finite.max(), model.elbo_)
        floor = min(low, model.elbo_) - (high - low) / 2
        if finite.min() < floor < high:
            ax.set_ylim(floor, high + (high - floor) / 20)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    ax.set(title=f"ELBO: {model.elbo_:,.1f} nats", xlabel="progress report", ylabel="nats")
    return ax

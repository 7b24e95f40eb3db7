"""The output of `gplvm bench --json`."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from gplvm.plot._style import PLAIN_TEXT, new_figure, prepare

_SIZES = {"rows": "N", "columns": "D", "inducing": "M", "latent_dim": "Q", "batch_size": "batch"}
_MARKERS = "os^vDP"


def bench_sweeps(report: Mapping[str, Any], *, figure: Figure | None = None) -> Figure:
    """Rows per second and share of the peak, against each size that was swept.

    While one size varies, the others keep their first value.
    """
    results = report.get("results") if isinstance(report, Mapping) else None
    if not results:
        raise ValueError("report must be the output of gplvm bench --json")
    swept = [size for size in _SIZES if len({result[size] for result in results}) > 1] or ["rows"]
    figure = figure or new_figure(4.5 * len(swept) + 2.5, 6.5)
    axes = figure.subplots(2, len(swept), sharex="col", squeeze=False)
    operations = list(dict.fromkeys(result["operation"] for result in results))
    settings = list(dict.fromkeys((result["device"], result["precision"]) for result in results))

    for size, (rates, shares) in zip(swept, axes.T, strict=True):
        held = {other: results[0][other] for other in _SIZES if other != size}
        lines = defaultdict(list)
        for result in sorted(results, key=lambda result: result[size]):
            if held.items() <= result.items():
                lines[result["operation"], result["device"], result["precision"]].append(result)
        for (operation, *setting), points in lines.items():
            variant = settings.index(tuple(setting))
            for ax, measure in ((rates, "rows_per_second"), (shares, "share_of_peak")):
                prepare(ax).plot(
                    [point[size] for point in points],
                    [point[measure] for point in points],
                    color=f"C{operations.index(operation)}",
                    linestyle="--" if variant % 2 else "-",
                    marker=_MARKERS[variant % len(_MARKERS)],
                    label=", ".join([operation, *setting]),
                )
        title = ", ".join(f"{_SIZES[other]} = {value:,}" for other, value in held.items())
        rates.set(xscale="log", yscale="log", ylabel="rows per second")
        rates.set_title(title, fontsize="medium")
        shares.set(xlabel=_SIZES[size], ylabel="share of the measured peak", ylim=(0, None))
        ticks = sorted({result[size] for result in results})
        shares.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
        shares.xaxis.set_minor_locator(NullLocator())
        shares.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(
        *axes[0, 0].get_legend_handles_labels(), loc="outside right center", frameon=False
    )
    figure.suptitle("; ".join(device["description"] for device in report["devices"]), **PLAIN_TEXT)
    return figure

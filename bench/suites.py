"""Which cases run together."""

from dataclasses import replace

import cases
import grid
from cases import Case, Settings

SUITES = ("cpu", "grid", "gpu", "smoke")


def _shrunk(case: Case) -> Case:
    limits = {"n": 600, "m": 20, "d": 30, "batch": 64, "steps": 20}
    small = {k: min(int(case.settings[k]), v) for k, v in limits.items() if k in case.settings}
    return replace(case, settings=case.settings | small, target=None)


def suite(name: str) -> list[Case]:
    """The cases, most important first, because a time budget drops the last ones."""
    if name == "grid":
        return [*grid.psi(), *grid.steps(), *grid.fits()]
    if name == "gpu":
        shape: Settings = {"n": 1_000_000, "m": 128, "q": 10}
        chosen = [
            *cases.operations(shape, 1_000_000, ("keops",)),
            *cases.weighted(100_000),
            *cases.steps(),
        ]
        chosen += [cases.collapsed(100_000, 128, 20), *cases.large_gpu()]
        # The other targets are set against peers on two CPU cores.
        return [replace(case, target=3 if case.workload == "psi" else None) for case in chosen]
    shape = {"n": 20_480, "m": 100, "q": 10}
    generated = [
        *cases.operations(shape, 100_000, ("gpy",)),
        *cases.weighted(20_480),
        *cases.steps(),
    ]
    generated.append(cases.collapsed(1000, 50, 200))
    if name == "smoke":
        return [_shrunk(case) for case in generated]
    return [
        *generated,
        *cases.ratings(),
        *cases.oil(),
        *cases.new_rows(),
        *cases.choices(),
        *cases.large_cpu(),
    ]

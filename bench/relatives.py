"""Times GP regression, PCA and kernel PCA beside their peers, on the CPU in float64.

Each side has a process of its own. Its results are checked against ours, and then the sides take
turns. Needs the Python package, and the peers in requirements.txt.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from fnmatch import fnmatch
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from regression_sides import Step
from relative_cases import CASES

TOLERANCE = 1e-8
# Long enough for the last side's idle threads to stop spinning.
PAUSE_SECONDS = 0.2

_prepared: list[Step] = []


def prepare(case: str, side: str) -> Any:
    _prepared.append(CASES[case][side]())
    return _prepared[0]()


def take_turn(least_seconds: float) -> float:
    times: list[float] = []
    while sum(times) < least_seconds:
        start = time.perf_counter()
        _prepared[0]()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def difference(ours: Any, theirs: Any) -> float | None:
    """The largest over the results, each relative to its largest element."""
    if ours is None:
        return None
    pairs = zip(ours, theirs, strict=True)
    return max(float(np.abs(a - b).max() / np.abs(a).max()) for a, b in pairs)


def compare(case: str, rounds: int, seconds: float) -> dict[str, dict[str, Any]]:
    with ExitStack() as stack:
        pools = {
            side: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            for side in CASES[case]
        }

        def ask(side: str, work: Callable[..., Any], *arguments: object) -> Any:
            time.sleep(PAUSE_SECONDS)
            return pools[side].submit(work, *arguments).result()

        values = {side: ask(side, prepare, case, side) for side in pools}
        turns = [{side: ask(side, take_turn, seconds) for side in pools} for _ in range(rounds)]
    return {
        side: {
            "seconds": sorted(turn[side] for turn in turns),
            "difference": difference(values["gplvm"], values[side]),
        }
        for side in pools
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["*"], help=f"patterns for: {', '.join(CASES)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.3, help="the least time of a turn")
    parser.add_argument("--json", type=Path, help="a file for every timing")
    options = parser.parse_args()

    results = {}
    for case in CASES:
        if not any(fnmatch(case, pattern) for pattern in options.cases):
            continue
        results[case] = sides = compare(case, options.rounds, options.seconds)
        ours = statistics.median(sides["gplvm"]["seconds"])
        for side, found in sides.items():
            seconds, gap = statistics.median(found["seconds"]), found["difference"]
            agreement = "" if gap is None or side == "gplvm" else f"differs by {gap:.0e}"
            warning = ", so is less accurate" if gap is not None and gap > TOLERANCE else ""
            timing = f"{seconds:8.4f} s {seconds / ours:6.1f}x"
            print(f"{case:24} {side:24} {timing}  {agreement}{warning}", flush=True)
    if options.json:
        versions = {name: version(name) for name in ("scikit-learn", "GPy", "gpytorch", "torch")}
        options.json.write_text(json.dumps({"versions": versions, "cases": results}, indent=1))


if __name__ == "__main__":
    main()

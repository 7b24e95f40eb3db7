"""Holds one peer in a process and answers compare.py, one line of JSON each way."""

import gc
import json
import os
import sys
import time
import traceback
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from . import PEERS
from .problem import Problem, Variant, WholeFit

Reply = dict[str, Any]


def differences(variant: Variant, expected: dict[str, Any]) -> dict[str, float]:
    """Relative differences in norm from gplvm's results."""
    if variant.results is None:
        return {}
    results = variant.results(max(len(array) for array in expected.values()))
    ratios = {
        name: np.linalg.norm(results[name][: len(array)] - array) / np.linalg.norm(array)
        for name, array in expected.items()
    }
    return {name: float(np.nan_to_num(ratio, nan=1e300)) for name, ratio in ratios.items()}


def blas_libraries() -> list[Reply]:
    if find_spec("threadpoolctl") is None:
        return []
    keys = ("prefix", "version", "architecture", "num_threads")
    pools = import_module("threadpoolctl").threadpool_info()
    return [{key: pool.get(key) for key in keys} for pool in pools]


class Session:
    def __init__(self, peer: str, device: str) -> None:
        self.peer, self.device = peer, device
        self.variants: list[Variant] = []
        self.fit: WholeFit | None = None
        # The search for the fastest variant is kept for later cases of the same shape.
        self.searches: dict[str, dict[str, float]] = {}
        self.search: dict[str, float] = {}

    def prepare(
        self, workload: str, settings: dict[str, Any], folder: str, search_seconds: float
    ) -> Reply:
        """Compiles and checks as many variants as there is time for."""
        self.variants, self.fit = [], None
        gc.unfreeze()
        gc.collect()  # The last case's arrays.
        shape = {key: value for key, value in settings.items() if key != "variance"}
        self.search = self.searches.setdefault(json.dumps([workload, shape]), {})
        best = min(self.search, key=self.search.__getitem__, default=None)

        problem = Problem(self.peer, self.device, workload, settings, Path(folder))
        expected = problem.read("out")
        found: list[tuple[float, str]] = []
        deadline = float("inf")
        for variant in import_module(f"peers.{PEERS[self.peer].module}").variants(problem):
            if isinstance(variant, WholeFit):
                self.fit = variant
            elif best in (None, variant.name):
                variant.run()
                found += [(value, name) for name, value in differences(variant, expected).items()]
                self.variants.append(variant)
                # The clock starts after the first, which pays for most of the compiling.
                deadline = min(deadline, time.monotonic() + search_seconds)
                if time.monotonic() >= deadline:
                    break
        versions: Reply = {package: version(package) for package in PEERS[self.peer].packages}
        difference, worst = max(found, default=(None, None))
        versions["thread_pools"] = blas_libraries()
        return {"versions": versions, "difference": difference, "worst": worst}

    def choose(self) -> Reply:
        if self.fit:
            return {}
        gc.freeze()  # Compiling leaves a large heap, which must not be scanned during a timed run.
        for variant in self.variants:  # For a lone variant, this is the warm-up.
            self.search[variant.name] = variant.seconds_per_run(0.3)
        self.variants = [min(self.variants, key=lambda variant: self.search[variant.name])]
        return {"variant": self.variants[0].name, "search": self.search}

    def time(self, seed: int, seconds: float) -> Reply:
        if self.fit:
            return self.fit.run(seed)
        return {"seconds": self.variants[0].seconds_per_run(seconds)}


def main() -> None:
    # Libraries print, so replies get a descriptor of their own and the rest goes to stderr.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    session = Session(*sys.argv[1:])
    for line in sys.stdin:
        verb, arguments = json.loads(line)
        try:
            reply = getattr(session, verb)(**arguments)
        except Exception as error:
            traceback.print_exc()
            reply = {"failure": " ".join(f"{type(error).__name__}: {error}".split())[:200]}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()

"""A fit's error against its time, and the start that every peer is given."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .problem import Problem

Floats = NDArray[np.float64]


class FinishedError(Exception):
    """Leaves an optimiser that has no other way to stop."""


class Race:
    """The clock runs from construction, and stands still while the error is measured."""

    def __init__(self, problem: Problem) -> None:
        arrays = problem.read("in")
        self._cap = float(problem.settings["cap_seconds"])
        self._curve: list[tuple[float, float]] = []
        self._start = time.perf_counter()
        offset = arrays["y"].mean(0)
        self.y, self._repeat = arrays["y"] - offset, arrays["repeat"] - offset

    def restart_clock(self, elapsed: float) -> None:
        self._start = time.perf_counter() - elapsed

    def elapsed(self) -> float:
        return time.perf_counter() - self._start

    def check(self, predict: Callable[[], Any], last: bool = False) -> None:
        """Measures each time the clock has gained a tenth. Raises FinishedError after the cap."""
        elapsed = self.elapsed()
        if last or not self._curve or elapsed > min(1.1 * self._curve[-1][0], self._cap):
            error = np.sqrt(np.mean((np.asarray(predict()) - self._repeat) ** 2))
            self._curve.append((elapsed, float(np.nan_to_num(error, nan=1e300))))
            self.restart_clock(elapsed)
        if elapsed > self._cap:
            raise FinishedError

    def result(self) -> dict[str, Any]:
        return {"seconds": self._curve[-1][0], "curve": self._curve}


def principal_start(y: Floats, q: int, m: int, seed: int) -> tuple[Floats, Floats, Floats]:
    """Latents, lengthscales and inducing inputs from PCA, as gplvm chooses them."""
    random = np.random.default_rng(seed)
    sketch = random.normal(size=(y.shape[1], min(q + 4, y.shape[1])))
    for _ in range(2):
        sketch = np.linalg.qr(y.T @ (y @ sketch))[0]
    left, values, _ = np.linalg.svd(y @ sketch, full_matrices=False)
    found = min(q, len(values))
    x = 0.1 * random.normal(size=(len(y), q))
    x[:, :found] = left[:, :found] * np.sqrt(len(y))
    shares = np.full(q, 1e-4)
    shares[:found] = np.maximum(values[:found] ** 2 / np.sum(values[:q] ** 2), 1e-4)
    return x, shares**-0.5, x[random.choice(len(y), m, replace=False)]

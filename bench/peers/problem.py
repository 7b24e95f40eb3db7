"""What a peer is given, and what it hands back."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, Any]  # NumPy's, JAX's or PyTorch's, all with two axes.


@dataclass(frozen=True)
class Variant:
    """One way to do the work, such as one chunk size."""

    name: str
    run: Callable[[], object]  # Returns once the device has finished.
    # The last run's results under gplvm_bench's names, cut to at most this many rows.
    results: Callable[[int], Arrays] | None = None

    def seconds_per_run(self, at_least: float) -> float:
        runs, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < at_least or runs == 0:
            self.run()
            runs += 1
        return elapsed / runs


@dataclass(frozen=True)
class WholeFit:
    """Work that is too long to repeat: it runs once per seed and times itself."""

    run: Callable[[int], dict[str, Any]]


@dataclass(frozen=True)
class Problem:
    peer: str
    device: str
    workload: str
    settings: dict[str, Any]
    folder: Path

    def size(self, key: str) -> int:
        return int(float(self.settings[key]))

    @property
    def dtype(self) -> str:
        return str(self.settings.get("dtype", "float64"))

    def read(self, side: str) -> dict[str, NDArray[np.float64]]:
        """The inputs ("in") or results ("out") that gplvm_bench dumped."""
        arrays = {}
        for path in self.folder.glob(f"{side}.*.f64"):
            _, name, shape, _ = path.name.split(".")
            arrays[name] = np.fromfile(path).reshape([int(size) for size in shape.split("x")])
        return arrays

    def inputs(self, row_names: tuple[str, ...], upload: Callable[[Any], Any]) -> Arrays:
        """Repeats the dumped rows of the named arrays up to N, as gplvm_bench does."""
        arrays = {}
        for name, host in self.read("in").items():
            array = upload(host.astype(self.dtype))
            repeats = name in row_names
            arrays[name] = array[np.arange(self.size("n")) % len(host)] if repeats else array
        return arrays

    def chunk_sizes(self, width: int) -> list[int]:
        """Rows per chunk for temporaries of rows x width, the likeliest best first.

        A CPU wants a chunk near its cache's size, and a GPU wants few launches. A nearby divisor
        of N is preferred, since a ragged last chunk is compiled separately.
        """
        n = self.size("n")
        on_cpu = self.device == "cpu"
        entries = 2**20 if on_cpu else 2**27
        factors = (1, 1 / 4, 4, 1 / 2, 2, 1 / 16, 64) if on_cpu else (1, 4, 1 / 8, 1 / 32)
        sizes = []
        for factor in factors:
            rows = min(n, 2 ** max(1, round(math.log2(entries * factor / width))))
            sizes.append(next((r for r in range(rows, rows * 3 // 4, -1) if n % r == 0), rows))
        return list(dict.fromkeys(sizes))

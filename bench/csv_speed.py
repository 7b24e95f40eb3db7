"""Times gplvm.read_table beside pandas.read_csv on generated files, and measures their memory.

Each read has a new process, the sides take turns, and the file is in the page cache.
"""

import argparse
import io
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

COLUMNS = 50
FORMATS = {"full": "%.17g", "short": "%.4f", "counts": "%d", "labelled": "%.4f"}


class Reading(NamedTuple):
    """One read of one file."""

    seconds: float
    memory: float  # The process's peak beyond its imports, over 8 bytes for each number.
    total: float


def write_file(path: Path, kind: str, size: float) -> None:
    """Repeats a block of random rows. A labelled file has a quoted id on each, as R writes it."""
    random = np.random.default_rng(0)
    shape = (10_000, COLUMNS)
    values = random.poisson(1, shape) if kind == "counts" else random.standard_normal(shape)
    text = io.StringIO()
    np.savetxt(text, values, fmt=FORMATS[kind], delimiter=",")
    lines = [",".join(f"c{d}" for d in range(COLUMNS)), *text.getvalue().splitlines()]
    if kind == "labelled":
        lines = [f'"cell_{n}",{line}' for n, line in enumerate(lines)]
    block = "\n".join(lines[1:]) + "\n"
    with path.open("w") as file:
        file.write(lines[0] + "\n")
        for _ in range(max(1, round(size / len(block)))):
            file.write(block)
        file.flush()
        os.fsync(file)  # Or the disk would be written during the first reads.


def memory_bytes(key: str) -> int:
    """From /proc, because getrusage would count the peak of the process that started this one."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition(f"{key}:")[2].split()[0])


def read(side: str, path: Path) -> Reading:
    library: Any = import_module(side)
    before = memory_bytes("VmRSS")
    start = time.perf_counter()
    table = library.read_table(path) if side == "gplvm" else library.read_csv(path)
    seconds = time.perf_counter() - start
    used = memory_bytes("VmHWM") - before
    values = table.values if side == "gplvm" else table.select_dtypes("number").to_numpy()
    return Reading(seconds, used / (8 * values.size), float(np.abs(values).sum()))


def compare(path: Path, rounds: int) -> str:
    readings: dict[str, list[Reading]] = {"gplvm": [], "pandas": []}
    for _ in range(rounds):
        for side, own in readings.items():
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                own.append(process.submit(read, side, path).result())
    if not np.isclose(readings["gplvm"][0].total, readings["pandas"][0].total, rtol=1e-9):
        raise SystemExit(f"the two sides read other values from {path.name}")
    parts = []
    for side, own in readings.items():
        times = [reading.seconds for reading in own]
        parts.append(
            f"{side} {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f}), "
            f"{max(reading.memory for reading in own):.2f}x memory"
        )
    return "; ".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--bytes", type=float, default=1e9)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print("pandas", import_module("pandas").__version__)
    for kind in arguments.kinds:
        with TemporaryDirectory() as folder:
            path = Path(folder, f"{kind}.csv")
            write_file(path, kind, arguments.bytes)
            print(f"{kind}: {compare(path, arguments.rounds)}", flush=True)


if __name__ == "__main__":
    main()

"""Writes a large table: python bench/large_data.py ROWS OUT.npy.

Three standard normal latents; each column a draw from an RBF Gaussian process with lengthscale 3
and variance 1; noise of deviation 0.1.
"""

import argparse
import itertools
import math
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

LENGTHSCALE = 3
NOISE = 0.1
LEVELS_PER_UNIT = 25  # As uint8, about 128.
BLOCK_ROWS = 16_384
DEGREE = 8
POWERS = np.array([p for p in itertools.product(range(DEGREE + 1), repeat=3) if sum(p) <= DEGREE])


def features(latents: NDArray[np.float32]) -> NDArray[np.float32]:
    """Terms of the kernel's Taylor series. Within radius 4, those left out are 0.01% of it."""
    scaled = latents / LENGTHSCALE
    terms = np.stack([scaled**k / math.sqrt(math.factorial(k)) for k in range(DEGREE + 1)], axis=1)
    terms *= np.exp(-(scaled**2) / 2)[:, None]
    products: NDArray[np.float32] = terms[0, POWERS[:, 0]] * terms[1, POWERS[:, 1]]
    products *= terms[2, POWERS[:, 2]]
    return products


def write(path: Path, rows: int, columns: int = 50, seed: int = 0, dtype: str = "float32") -> None:
    weights = np.random.default_rng(seed).standard_normal((len(POWERS), columns), np.float32)
    table = np.lib.format.open_memmap(path, "w+", dtype, (rows, columns))

    def write_block(first: int) -> None:
        count = min(BLOCK_ROWS, rows - first)
        random = np.random.default_rng([seed, 1, first])
        values = features(random.standard_normal((3, count), np.float32)).T @ weights
        values += NOISE * random.standard_normal((count, columns), np.float32)
        if dtype == "uint8":
            values = np.rint(128 + LEVELS_PER_UNIT * values).clip(0, 255)
        table[first : first + count] = values

    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(write_block, range(0, rows, BLOCK_ROWS)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=float)
    parser.add_argument("out", type=Path)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dtype", choices=("float32", "uint8"), default="float32")
    arguments = parser.parse_args()
    write(arguments.out, int(arguments.rows), arguments.columns, arguments.seed, arguments.dtype)

"""Shapes from the corners of what people run, beside the few in cases.py."""

from collections.abc import Iterator
from itertools import product

from cases import ARRAY_PEERS, DTYPES, GPYTORCH_PEERS, VARIANCES, Case, Settings

DIMS = (1, 2, 3, 7, 20, 50)
INDUCING = (17, 64, 200, 500)
ROWS = (100, 1000, 10_000, 100_000, 1_000_000)
MOST_PSI_WORK = 2e10  # Rows x M^2 x (Q + 8), which keeps a peer's call to a few seconds.

# N, D, M, Q. Every pair of D and M occurs, except where the peers run out of memory.
STEPS = (
    (1000, 1, 17, 1),
    (100_000, 1, 64, 3),
    (10_000, 1, 200, 7),
    (10_000, 1, 500, 2),
    (1_000_000, 12, 17, 2),
    (100, 12, 64, 50),
    (10_000, 12, 200, 20),
    (10_000, 12, 500, 7),
    (10_000, 784, 17, 50),
    (10_000, 784, 64, 7),
    (1000, 784, 200, 3),
    (1000, 5000, 17, 20),
    (1000, 5000, 64, 1),
)
FITS = (
    (1000, 1, 17, 1),
    (100, 12, 17, 2),
    (1000, 12, 64, 7),
    (1000, 12, 500, 3),
    (10_000, 12, 64, 3),
    (100_000, 12, 17, 3),
    (100, 784, 64, 50),
    (1000, 784, 200, 20),
    (10_000, 784, 17, 7),
    (1000, 5000, 64, 2),
)


def psi() -> Iterator[Case]:
    """Every Q with every M, in both precisions. The rows and the variances take turns."""
    for turn, (q, m) in enumerate(product(DIMS, INDUCING)):
        rows = [n for n in ROWS if n * m * m * (q + 8) <= MOST_PSI_WORK]
        for shift, (precision, dtype) in enumerate(DTYPES.items()):
            n = rows[(turn // 4 + turn % 4 + 2 * shift) % len(rows)]
            variance = list(VARIANCES.values())[(turn + turn // 4 + shift) % 2]
            settings: Settings = {"n": n, "m": m, "q": q, "dtype": dtype, "variance": variance}
            yield Case(f"psi-{precision}-n{n}-m{m}-q{q}", "psi", settings, ARRAY_PEERS, 2)


def steps() -> Iterator[Case]:
    for n, d, m, q in STEPS:
        batch = min(n, 256)
        count = max(10, min(2000, 10**10 // (batch * m * (m * (q + 8) + 4 * d))))
        settings: Settings = {"n": n, "d": d, "m": m, "q": q, "batch": batch, "steps": count}
        yield Case(f"svi-n{n}-d{d}-m{m}-q{q}", "svi", settings, (*GPYTORCH_PEERS, "gpflow"), 10)


def fits() -> Iterator[Case]:
    peers = ("gpy", "gpflow", GPYTORCH_PEERS[1])
    for n, d, m, q in FITS:
        settings: Settings = {"n": n, "d": d, "m": m, "q": q}
        yield Case(f"fit-n{n}-d{d}-m{m}-q{q}", "race", settings, peers, 10, seeds=1)

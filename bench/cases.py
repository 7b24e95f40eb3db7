"""The rows of the speed table. A case is a gplvm_bench workload, its shape, peers and target."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

Settings = dict[str, int | float | str]


@dataclass(frozen=True)
class Case:
    name: str
    workload: str
    settings: Settings
    peers: tuple[str, ...] = ()
    target: float | None = None  # The speed-up to reach over every peer.
    seeds: int | None = None  # Fits vary by seed, so they take this many rounds, one seed each.
    data: str | None = None  # A table under the data folder, in place of generated rows.


ARRAY_PEERS = ("jax", "torch-compile", "torch")
GPYTORCH_PEERS = ("gpytorch-float64", "gpytorch-float32")
DTYPES = {"f64": "float64", "f32": "float32"}
# Latent variances as at the end of a fit, and as at its start.
VARIANCES = {"narrow": 1e-3, "wide": 1.0}


def operations(shape: Settings, kernel_rows: int, psi_peers: tuple[str, ...]) -> Iterator[Case]:
    settings: Settings
    for precision, dtype in DTYPES.items():
        peers = (*ARRAY_PEERS, *(p for p in psi_peers if p != "gpy" or dtype == "float64"))
        for width, variance in VARIANCES.items():
            settings = shape | {"dtype": dtype, "variance": variance}
            yield Case(f"psi-{precision}-{width}", "psi", settings, peers, 4)
    for width, variance in VARIANCES.items():
        settings = shape | {"d": 12, "variance": variance}
        yield Case(f"statistics-{width}", "statistics", settings, ARRAY_PEERS, 3)
    for precision, dtype in DTYPES.items():
        settings = {"n": kernel_rows, "m": 512, "q": 10, "dtype": dtype}
        yield Case(f"kernel-{precision}", "kernel", settings, ARRAY_PEERS, 2)


def steps() -> Iterator[Case]:
    wide: Settings = {"n": 10_240, "d": 784, "m": 100, "q": 10, "batch": 1024, "steps": 100}
    small: Settings = {"n": 1000, "d": 12, "m": 25, "q": 10, "batch": 100, "steps": 2000}
    yield Case("svi-d784", "svi", wide, GPYTORCH_PEERS, 200)
    yield Case("svi-d12", "svi", small, GPYTORCH_PEERS, 20)
    yield Case("svi-d784-masked", "svi", wide | {"missing": 0.3}, GPYTORCH_PEERS, 20)


def large_cpu() -> Iterator[Case]:
    step: Settings = {"d": 50, "m": 128, "q": 10, "batch": 1024, "steps": 500}
    yield Case("svi-large", "svi", step | {"n": 10**6}, GPYTORCH_PEERS, 20)
    for power in (4, 5, 6, 7):
        rows: Settings = {"n": 10**power, "long": 1}
        yield Case(f"rows-svi-1e{power}", "svi", step | rows)
        full: Settings = {"d": 50, "m": 64, "q": 5, "steps": 10 ** max(0, 6 - power)}
        yield Case(f"rows-full-1e{power}", "collapsed", full | rows, seeds=1)


def large_gpu() -> Iterator[Case]:
    yield Case("epoch-1e7", "epoch", {"n": 10**7})
    yield Case("epoch-1e7-data", "epoch", {"n": 10**7, "resident": 2 * 10**9})
    yield Case("epoch-1e7-all", "epoch", {"n": 10**7, "resident": 1})
    yield Case("epoch-1e8", "epoch", {"n": 10**8}, seeds=1)


def choices() -> Iterator[Case]:
    wide: Settings = {"n": 4096, "d": 784, "m": 100, "q": 10, "batch": 1024, "steps": 50}
    peers = GPYTORCH_PEERS[:1]
    for latent in ("point", "map", "full", "encoder"):
        yield Case(f"choice-{latent}", "svi", wide | {"latent": latent}, peers, 20)
    for name in ("bernoulli", "poisson", "negative-binomial", "student-t"):
        yield Case(f"choice-{name}", "svi", wide | {"likelihood": name}, peers, 20)
    cells: Settings = {"n": 22_188, "d": 4999, "m": 201, "q": 7, "batch": 220, "steps": 50}
    cells |= {"latent": "point", "noise_per_column": "true"}
    # In float64, GPyTorch needs more than 24 GiB.
    yield Case("single-cell", "svi", cells, GPYTORCH_PEERS[1:], 200, seeds=1)


def weighted(n: int) -> Iterator[Case]:
    shape: Settings = {"n": n, "q": 10}
    yield Case("weighted-dense", "weighted", shape | {"d": 100, "m": 64})
    yield Case("weighted-sparse", "weighted", shape | {"d": 2000, "m": 32, "density": 0.01})


def ratings() -> Iterator[Case]:
    for name, spread in (("ratings", 1), ("ratings-spread", 10)):
        settings: Settings = {"m": 32, "q": 10, "spread": spread}
        yield Case(name, "ratings", settings, data="movielens_small/ratings.csv")


def oil() -> Iterator[Case]:
    default = Case("oil-default", "fit", {"m": 50, "q": 10}, seeds=5, data="oil_flow/train.csv")
    yield default
    yield replace(
        default,
        name="oil-8400",
        settings=default.settings | {"bound": 8400},
        peers=("gpy",),
        target=50,
    )


def new_rows() -> Iterator[Case]:
    yield Case(
        "new-rows",
        "new-rows",
        {"n": 1000, "d": 12, "m": 50, "q": 10, "steps": 300},
        ("gpy",),
        50,
        seeds=1,
    )


def collapsed(n: int, m: int, steps: int) -> Case:
    settings: Settings = {"n": n, "d": 12, "m": m, "q": 10, "steps": steps}
    return Case("collapsed", "collapsed", settings, ("gpy",))

"""What relatives.py times. Each side prepares a step, which gives the results to compare."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import regression_sides
from regression_sides import Step

Sides = dict[str, Callable[[], Step]]


def table(rows: int, columns: int) -> Any:
    """Centred near 1, with a total variance near 1 and component k's falling as 1 / k."""
    random = np.random.default_rng(0)
    rank = min(rows, columns)
    spread = 1 / np.sqrt(np.arange(1, rank + 1))
    axes = np.linalg.qr(random.normal(size=(columns, rank)))[0].T
    return 1 + (random.normal(size=(rows, rank)) * spread / np.linalg.norm(spread)) @ axes


def components(kernel: bool, rows: int, columns: int, count: int, solver: str | None) -> Step:
    x = table(rows, columns)
    model: Any
    if solver is None:
        import gplvm

        settings: dict[str, Any] = {"lengthscale": 1} if kernel else {}
        model = (gplvm.KernelPCA if kernel else gplvm.PCA)(count, device="cpu", **settings)
    else:
        from sklearn.decomposition import PCA, KernelPCA

        model = (
            KernelPCA(count, kernel="rbf", gamma=0.5, eigen_solver=solver, random_state=0)
            if kernel
            else PCA(count, svd_solver=solver, random_state=0)
        )
    return lambda: [model.fit_transform(x)]


def component_sides(kernel: bool, rows: int, columns: int, count: int, *solvers: str) -> Sides:
    step = partial(components, kernel, rows, columns, count)
    peers: Sides = {f"sklearn {solver}": partial(step, solver) for solver in solvers}
    return {"gplvm": partial(step, None), **peers}


CASES: dict[str, Sides] = {
    "exact/4000x10": {
        "gplvm": regression_sides.exact_gplvm,
        "sklearn": regression_sides.exact_sklearn,
        "GPy": regression_sides.exact_gpy,
        "GPyTorch": regression_sides.exact_gpytorch,
    },
    "svi/512/4096": {
        "gplvm": regression_sides.svi_gplvm,
        "GPyTorch": regression_sides.svi_gpytorch,
    },
    "pca/200000x50/5": component_sides(False, 200_000, 50, 5, "covariance_eigh"),
    "pca/20000x784/10": component_sides(False, 20_000, 784, 10, "covariance_eigh", "randomized"),
    "pca/20000x784/100": component_sides(False, 20_000, 784, 100, "covariance_eigh"),
    "pca/1000x10000/10": component_sides(False, 1000, 10_000, 10, "arpack", "randomized"),
    "kpca/4000x10/5": component_sides(True, 4000, 10, 5, "arpack", "randomized"),
    "kpca/4000x784/10": component_sides(True, 4000, 784, 10, "arpack", "randomized"),
    "kpca/2000x50/100": component_sides(True, 2000, 50, 100, "arpack", "dense"),
}

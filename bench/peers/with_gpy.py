"""GPy: its Psi statistics in threaded chunks, and its Bayesian GPLVM under L-BFGS."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any

import GPy
import numpy as np
from GPy.kern.src.psi_comp import rbf_psi_comp
from scipy.optimize import fmin_l_bfgs_b
from threadpoolctl import ThreadpoolController

from .formulas import ROW_INPUTS
from .problem import Arrays, Problem, Variant, WholeFit
from .race import FinishedError, Race

CORES = len(os.sched_getaffinity(0))
THREADS = sorted({1, CORES})  # On small matrices, one BLAS thread can be the faster.
POOLS = ThreadpoolController()


def psi_variants(problem: Problem) -> Iterator[Variant]:
    a = problem.inputs(ROW_INPUTS, np.asarray)
    posterior = SimpleNamespace(mean=a["mean"], variance=a["variance"])
    arguments = (a["signal_variance"][0], a["lengthscale"][0], a["inducing"], posterior)
    d_psi = (a["d_psi0"][:, 0], a["d_psi1"], (a["d_psi2"] + a["d_psi2"].T) / 2)
    names = "psi0 psi1 psi2 d_signal_variance d_lengthscale d_inducing d_mean d_variance".split()
    last: Arrays = {}

    def run(size: int) -> None:
        chunking = {"chunk_size": size, "n_threads": CORES}
        with POOLS.limit(limits=1):  # The chunks already use every core.
            forward = rbf_psi_comp.psicomputations(*arguments, **chunking)
            backward = rbf_psi_comp.psiDerivativecomputations(*d_psi, *arguments, **chunking)
        last.update(zip(names, (*forward, *backward), strict=True))

    def results(_rows: int) -> Arrays:
        return {k: np.atleast_2d(v) for k, v in last.items()} | {"psi0": last["psi0"][:, None]}

    for size in problem.chunk_sizes(problem.size("m") ** 2):
        yield Variant(f"chunk {size}", partial(run, size), results)


def make_model(problem: Problem, seed: int, y: Any = None) -> Any:
    if y is None:
        y = problem.read("in")["y"]
        y = y - y.mean(0)
    np.random.seed(seed)  # noqa: NPY002 (GPy draws from the global generator.)
    return GPy.models.BayesianGPLVM(y, problem.size("q"), num_inducing=problem.size("m"))


def collapsed_variants(problem: Problem) -> Iterator[Variant]:
    model = make_model(problem, 0)
    point = model.optimizer_array.copy()

    def run(threads: int) -> None:
        point[:] += 1e-9  # A new point each time, as in a fit.
        with POOLS.limit(limits=threads):
            model._objective_grads(point)

    for threads in THREADS:
        yield Variant(f"{threads} BLAS threads", partial(run, threads))


def fit_to_bound(problem: Problem, threads: int, seed: int) -> dict[str, Any]:
    bound, cap = float(problem.settings["bound"]), float(problem.settings["cap_seconds"])
    start = time.perf_counter()
    model = make_model(problem, seed)
    bounds: list[float] = []

    def objective(point: Any) -> Any:
        value, gradient = model._objective_grads(point)
        bounds.append(-float(value))
        if bounds[-1] >= bound or time.perf_counter() - start > cap:
            raise FinishedError
        return value, gradient

    with POOLS.limit(limits=threads), suppress(FinishedError):
        # The call that model.optimize("lbfgsb") makes, which has no way to stop at a bound.
        fmin_l_bfgs_b(objective, model.optimizer_array, maxfun=10**6, maxiter=10**6)
    return {
        "seconds": time.perf_counter() - start,
        "elbo": max(bounds),
        "evaluations": len(bounds),
        "fell_short": max(bounds) < bound,
        "blas_threads": threads,
    }


def run_race(problem: Problem, threads: int, seed: int) -> dict[str, Any]:
    with POOLS.limit(limits=threads), suppress(FinishedError):
        race = Race(problem)
        model = make_model(problem, seed, race.y)

        def predict() -> Any:
            return (
                model.kern.K(model.X.mean.values, model.Z.values) @ model.posterior.woodbury_vector
            )

        def objective(point: Any) -> Any:
            result = model._objective_grads(point)
            race.check(predict)
            return result

        race.check(predict)
        fmin_l_bfgs_b(objective, model.optimizer_array, maxfun=10**6, maxiter=10**6)
        race.check(predict, last=True)
    return race.result()


def infer_new_rows(problem: Problem, seed: int) -> dict[str, Any]:
    """With holes, infer_newX takes one row at a time."""
    arrays, n = problem.read("in"), problem.size("n")
    offset = arrays["y"][:n].mean(0)
    y, holed = arrays["y"] - offset, arrays["holed"][n:] - offset
    with POOLS.limit(limits=1):
        model = make_model(problem, seed, y[:n])
        model.optimize(max_iters=problem.size("steps"))
        start = time.perf_counter()
        latents = [model.infer_newX(row[None])[0] for row in holed]
        seconds = time.perf_counter() - start
    psi1 = np.vstack([model.kern.psi1(model.Z, latent) for latent in latents])
    errors = (psi1 @ model.posterior.woodbury_vector - y[n:])[np.isnan(holed)]
    return {"seconds": seconds, "error": float(np.sqrt(np.mean(errors**2)))}


def variants(problem: Problem) -> Iterator[Variant | WholeFit]:
    if problem.workload == "psi":
        yield from psi_variants(problem)
    elif problem.workload == "collapsed":
        yield from collapsed_variants(problem)
    elif problem.workload == "new-rows":
        yield WholeFit(partial(infer_new_rows, problem))
    else:
        evaluations = dict(zip(THREADS, collapsed_variants(problem), strict=True))
        threads = min(THREADS, key=lambda count: evaluations[count].seconds_per_run(0.3))
        fit = run_race if problem.workload == "race" else fit_to_bound
        yield WholeFit(partial(fit, problem, threads))

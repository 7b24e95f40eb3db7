"""One evaluation of GPy's BayesianGPLVM, with GPy's Psi statistics and with gplvm's."""

import argparse
import os
import statistics
import sys
import time
from pathlib import Path

import GPy
import numpy as np
from GPy.kern.src.psi_comp import PSICOMP_RBF

import gplvm.gpy

TOLERANCE = 1e-6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="a .npy table of pixels from 0 to 255")
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    y = np.load(options.images)[: options.rows] / 255
    np.random.seed(0)  # noqa: NPY002 (GPy draws from the global generator.)
    model = GPy.models.BayesianGPLVM(y - y.mean(0), 10, num_inducing=100)
    sides = {
        "GPy": model,
        "GPy in chunks": model.copy(),
        "psicomp alone": model.copy(),
        "gplvm": gplvm.gpy.accelerate(model.copy(), device=options.device),
    }
    cores = len(os.sched_getaffinity(0))
    sides["GPy in chunks"].kern.psicomp = PSICOMP_RBF(chunk_size=256, n_threads=cores)
    sides["psicomp alone"].kern.psicomp = gplvm.gpy.PsiComputations(device=options.device)
    point, random = model.optimizer_array.copy(), np.random.default_rng(0)
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    worst = np.zeros(2)
    for _ in range(options.rounds):
        points = point + random.normal(scale=0.01, size=(2, len(point)))
        results = {}
        for name, side in sides.items():
            time.sleep(0.3)  # Lets the last side's threads stop spinning.
            side._objective_grads(points[0])  # The timed evaluation follows its own kind.
            start = time.perf_counter()
            results[name] = side._objective_grads(points[1])
            seconds[name].append(time.perf_counter() - start)
        pairs = zip(results["gplvm"], results["GPy"], strict=True)
        worst = np.maximum(worst, [np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in pairs])

    ours = statistics.median(seconds["gplvm"])
    for name, times in seconds.items():
        median = statistics.median(times)
        print(
            f"{name:14}{median:7.3f} s ({min(times):.3f} to {max(times):.3f}) {median / ours:5.1f}x"
        )
    print(f"largest relative difference: bound {worst[0]:.1e}, gradient {worst[1]:.1e}")
    if not worst.max() < TOLERANCE:
        sys.exit("the two sides disagree")


if __name__ == "__main__":
    main()

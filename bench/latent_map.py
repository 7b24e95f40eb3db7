"""Describes a model's latent space, and how well its two most relevant dimensions part classes."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def neighbour_errors(points: NDArray[np.float64], classes: NDArray[np.str_]) -> int:
    """How many points have a nearest neighbour of another class."""
    distances = ((points[:, None] - points[None]) ** 2).sum(-1)
    np.fill_diagonal(distances, np.inf)
    return int((classes[distances.argmin(1)] != classes).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="from gplvm fit")
    parser.add_argument("classes", type=Path, help="a header line, then one class per row")
    options = parser.parse_args()
    model = np.load(options.model)
    classes = np.loadtxt(options.classes, dtype=str, skiprows=1)
    if len(classes) != len(model["latent_mean"]):
        parser.error(f"{options.classes} must have one class for each of the model's rows")

    relevance = 1 / model["lengthscale"]
    order = np.argsort(-relevance)
    variance = np.median(model["latent_variance"], axis=0)
    print("relevance:      ", *(f"{value:8.2g}" for value in relevance[order]))
    print("median variance:", *(f"{value:8.2g}" for value in variance[order]))
    errors = neighbour_errors(model["latent_mean"][:, order[:2]], classes)
    print(f"{errors} of {len(classes)} rows have a nearest neighbour of another class")


if __name__ == "__main__":
    main()

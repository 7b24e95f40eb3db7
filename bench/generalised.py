"""Measures the latent modes, likelihoods and priors on real data, through the Python package.

To choose settings for hidden, ratings or motion, pass --validate, which scores other entries.
"""

import argparse
import csv
import sys
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import gplvm
from experiments import VALIDATION_SHARE, Array, data_folder, load, make_tasks, with_hidden

MODES = ("point", "map", "bayesian", "full", "encoder")
Options = argparse.Namespace


def rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def pca_scores(y: Array, count: int) -> Array:
    centred = np.nan_to_num(y - np.nanmean(y, 0))
    scores: Array = centred @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :count]
    return scores


def pca_error(training: Array, test: Array, count: int) -> float:
    centred = test - training.mean(0)
    axes = np.linalg.svd(training - training.mean(0), full_matrices=False)[2][:count]
    return rms(centred - centred @ axes.T @ axes)


def neighbour_accuracy(points: Array, labels: Any, count: int = 1) -> float:
    """The share of rows whose nearest other rows vote for their label."""
    codes = np.unique(labels, return_inverse=True)[1]
    squares = (points**2).sum(1)
    distances = squares[:, None] + squares - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    votes = codes[np.argpartition(distances, count, 1)[:, :count]]
    return float(np.mean([np.bincount(row).argmax() for row in votes] == codes))


def read_csv(path: Path) -> tuple[list[str], Any]:
    with path.open(newline="") as lines:
        header, *rows = csv.reader(lines)
    return header, np.array(rows)


def estimator(options: Options, q: int, m: int, **parameters: Any) -> Any:
    return gplvm.GPLVM(q, m, device=options.device, n_threads=options.threads, **parameters)


def dimensions_in_use(model: Any) -> int:
    """A point has no variance to judge by, so its spread is measured in lengthscales."""
    if model.latent not in ("point", "map"):
        return int(np.sum(np.median(model.embedding_variance_, 0) < 0.5))
    spreads = model.embedding_.std(0) * model.relevance_
    return int(np.sum(spreads > 1e-3 * spreads.max()))


def splits(options: Options) -> Iterator[str]:
    for name, q, m in (("oil", 10, 25), ("qpcr", 15, 40)):
        tasks = list(make_tasks(load(name, options.data_dir), [], 3))
        yield f"{name} PCA: RMSE {np.mean([pca_error(t.training, t.truth, q) for t in tasks]):.4f}"
        for latent in options.modes:
            errors, used = [], []
            for task in tasks:
                model = estimator(options, q, m, latent=latent).fit(task.training)
                mean, variance = model.transform(task.truth, return_variance=True)
                errors.append(rms(model.inverse_transform(mean, variance=variance) - task.truth))
                used.append(dimensions_in_use(model))
            yield f"{name} {latent}: RMSE {np.mean(errors):.4f}; dimensions in use {used}"


# Q and other settings, where they differ from Q = 8. Unchecked, points follow their entries' noise.
HELD_STILL = {"frozen": ("kernel", "noise"), "start": {"noise_variance": 0.1}}
FOR_HIDDEN: dict[tuple[str, str], tuple[int, dict[str, Any]]] = {
    ("oil", "point"): (5, {"batch_size": 200}),
    ("oil", "map"): (3, HELD_STILL),
    ("qpcr", "point"): (2, HELD_STILL | {"start": {"noise_variance": 0.4}}),
    ("qpcr", "map"): (2, {}),
}


def hidden(options: Options) -> Iterator[str]:
    for name in ("oil", "qpcr"):
        (task,) = make_tasks(load(name, options.data_dir), [0.3], 0)
        if options.validate:
            task = with_hidden(name, task.training, VALIDATION_SHARE, seed=1)
        for latent in options.modes:
            q, settings = FOR_HIDDEN.get((name, latent), (8, {}))
            steps = 500 if settings else 1500
            model = estimator(options, q, 30, latent=latent, max_iter=steps, **settings)
            filled = model.fit(task.training).impute(task.training, training_rows=True)
            yield f"{name} {latent}, Q = {q}: RMSE {rms((filled - task.truth)[task.scored]):.4f}"


def maps(options: Options) -> Iterator[str]:
    (digits,) = make_tasks(load("mnist", options.data_dir), [0.3], 0)
    cases: dict[str, tuple[Array, Any, Any]] = {
        "MNIST, 30% hidden": (
            digits.training,
            read_csv(options.data_dir / "mnist/labels.csv")[1][: len(digits.truth), 0],
            estimator(options, 2, 100, batch_size=256, max_iter=1000),
        ),
        "qPCR": (
            load("qpcr", options.data_dir),
            read_csv(options.data_dir / "guo_qpcr/guo_qpcr.csv")[1][:, 0],
            estimator(options, 2, 40),
        ),
    }
    plot = import_module("gplvm.plot")
    figure = import_module("matplotlib.pyplot").figure(figsize=(13, 5.5), layout="constrained")
    for (name, (y, labels, model)), ax in zip(cases.items(), figure.subplots(1, 2), strict=True):
        best = np.argsort(-model.fit(y).relevance_)[:2]
        ours = neighbour_accuracy(model.embedding_[:, best], labels)
        yield f"{name}: accuracy {ours:.3f}; PCA {neighbour_accuracy(pca_scores(y, 2), labels):.3f}"
        plot.latent_map(model, labels, ax=ax).set_title(name)
    figure.savefig(options.picture, dpi=80)


def ratings(options: Options) -> Iterator[str]:
    table = read_csv(options.data_dir / "movielens_small/ratings.csv")[1].astype(float)
    users, films = (np.unique(table[:, j], return_inverse=True)[1] for j in (0, 1))
    place = np.arange(len(table)) % 10
    held = place == (4 if options.validate else 9)
    seen = ~held & (place != 9)
    y = import_module("scipy.sparse").csr_array(
        (table[seen, 2], (users[seen], films[seen])), shape=(users.max() + 1, films.max() + 1)
    )
    q = 20
    # Learnt, the kernel would prune the dimensions: most films have too few ratings to defend them.
    start = {"lengthscale": np.sqrt(q), "variance": [0.12, 0.05], "noise_variance": 0.8}
    model = estimator(
        options, q, q + 1, kernel="linear + bias", row_offsets=True, max_iter=200, start=start,
        frozen=("kernel", "noise"), sparse_absent="missing",
    ).fit(y)  # fmt: skip
    error = rms(model.predict_entries(users[held], films[held]) - table[held, 2])
    yield f"RMSE {error:.4f}"
    # Busy users rate obscurer films, so every user is asked about the same ones.
    asked = np.meshgrid(np.argsort(np.bincount(users[seen])), films[held][::100], indexing="ij")
    variance = model.predict_entries(*map(np.ravel, asked), return_variance=True)[1]
    deviations = [np.sqrt(part).mean() for part in np.array_split(variance, 4)]
    yield f"predictive deviation by quartile of the user's ratings {np.round(deviations, 4)}"


LIMBS = (
    ("femur", "tibia", "foot", "toes"),
    ("humerus", "radius", "wrist", "hand", "fingers", "thumb"),
)


def hide_motion(names: list[str], sequences: Any, seed: int) -> Any:
    """In each sequence, one limb for a quarter of its frames, and later a fifth of a second."""
    random = np.random.default_rng(seed)
    limbs = [
        [name[0] == side and name[1:].startswith(bones) for name in names]
        for side in "lr"
        for bones in LIMBS
    ]
    hidden = np.zeros((len(sequences), len(names)), bool)
    for sequence in np.unique(sequences):
        rows = np.flatnonzero(sequences == sequence)
        eighth = len(rows) // 8
        hidden[rows[random.integers(eighth, 3 * eighth) :][: 2 * eighth]] = limbs[
            random.integers(4)
        ]
        hidden[rows[random.integers(5 * eighth, 7 * eighth - 12) :][:12]] = True
    return hidden


def motion(options: Options) -> Iterator[str]:
    header, table = read_csv(options.data_dir / "cmu_mocap_35/mocap.csv")
    table = table[::2]  # 60 frames a second.
    sequences, times = table[:, 0], table[:, 3].astype(float)
    angles = table[:, 7:].astype(float)  # Without the body's position.
    holes = hide_motion(header[7:], sequences, seed=1 if options.validate else 0)
    y = np.where(holes, np.nan, angles)
    lines = y.copy()
    for sequence in np.unique(sequences):
        for d in range(y.shape[1]):
            rows = sequences == sequence
            known = rows & ~holes[:, d]
            lines[rows, d] = np.interp(times[rows], times[known], y[known, d])
    filled = {"linear interpolation": lines}
    for name, facts in (
        ("no time prior", {}),
        ("time prior", {"time": times, "sequence": sequences}),
    ):
        model = estimator(options, 6, 40, noise_per_column=True, max_iter=500).fit(y, facts=facts)
        filled[name] = model.impute(y, training_rows=True)
    frames = holes & holes.all(1, keepdims=True)
    for name, values in filled.items():
        errors = [rms((values - angles)[part]) for part in (holes, frames, holes & ~frames)]
        yield "{}: RMSE {:.2f} degrees; frames {:.2f}, limbs {:.2f}".format(name, *errors)


def taxi(options: Options) -> Iterator[str]:
    counts = read_csv(options.data_dir / "nyc_taxi/taxi_count_data.csv")[1][:, 1:].astype(float)
    training, test = counts[:500], counts[500:]
    yield f"PCA: RMSE {pca_error(training, test, 2):.1f}"
    for likelihood, latent in (
        ("poisson", "bayesian"),
        ("poisson", "point"),
        ("poisson", "encoder"),
        ("gaussian", "bayesian"),
    ):
        model = estimator(options, 2, 36, likelihood=likelihood, latent=latent).fit(training)
        mean, variance = model.transform(test, return_variance=True)
        error = rms(model.inverse_transform(mean, variance=variance) - test)
        yield f"{likelihood}, {latent}: RMSE {error:.1f}; NLPD per row {-model.score(test):.2f}"


def cells(options: Options) -> Iterator[str]:
    counts = (
        import_module("scipy.io").mmread(options.data_dir / "pbmc_facs/matrix.mtx.gz").T.tocsr()
    )
    header, table = read_csv(options.data_dir / "pbmc_facs/labels.csv")
    labels = table[:, header.index("celltype")]
    sizes = np.asarray(counts.sum(1), float).ravel()
    logs = counts.multiply(np.median(sizes) / sizes[:, None]).log1p().tocsr()
    variances = np.asarray(logs.power(2).mean(0)).ravel() - np.asarray(logs.mean(0)).ravel() ** 2
    genes = np.sort(np.argsort(-variances)[:2000])
    scores = pca_scores(logs[:, genes].toarray(), 10)
    yield f"PCA: accuracy {neighbour_accuracy(scores, labels, 15):.3f}"
    model = estimator(
        options, 10, 30, likelihood="negative-binomial", batch_size=256, max_iter=1500,
        sparse_absent="zero",
    )  # fmt: skip
    start = time.perf_counter()
    model.fit(counts[:, genes], facts={"exposure": sizes})
    seconds = time.perf_counter() - start
    scaled, plain = (
        neighbour_accuracy(model.embedding_ * scale, labels, 15) for scale in (model.relevance_, 1)
    )
    yield f"accuracy {scaled:.3f} in lengthscales, {plain:.3f} unscaled; fit {seconds:.0f} s"


EXPERIMENTS: dict[str, Callable[[Options], Iterator[str]]] = {
    run.__name__: run for run in (splits, hidden, maps, ratings, motion, taxi, cells)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("names", nargs="+", choices=list(EXPERIMENTS))
    add("--modes", nargs="+", choices=MODES, default=MODES)
    add("--validate", action="store_true")
    add("--device", default="cpu")
    add("--threads", type=int)
    add("--picture", type=Path, default=Path("maps.png"), help="where the maps go")
    add("--data-dir", type=Path, default=data_folder(), help="holds oil_flow/ and the others")
    options = parser.parse_args()
    if not options.data_dir.is_dir():
        sys.exit(f"{options.data_dir} is absent; pass --data-dir")
    for name in options.names:
        for line in EXPERIMENTS[name](options):
            print(f"{name:8}{line}", flush=True)


if __name__ == "__main__":
    main()

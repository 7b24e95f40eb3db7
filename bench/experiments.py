"""Measures how well gplvm predicts real data: hidden entries, or the rows of a test split.

It drives the command line through .npy files. Flags that are not listed here go to `gplvm fit`,
and replace the experiment's own.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Experiment:
    data: str
    hidden: tuple[float, ...]  # Fractions of the entries. With none, the rows are split 80/20.
    q: int
    m: int
    flags: str = ""  # For gplvm fit, each with one value.


EXPERIMENTS = {
    "oil-split": Experiment("oil", (), q=10, m=25),
    "qpcr-split": Experiment("qpcr", (), q=15, m=40),
    "oil-hidden": Experiment("oil", (0.3,), q=10, m=50),
    "qpcr-hidden": Experiment("qpcr", (0.3,), q=10, m=40, flags="--noise per-column"),
    "faces": Experiment("faces", (0.4,), q=30, m=200, flags="--batch-size 256 --steps 1500"),
    "mnist": Experiment("mnist", (0.3, 0.6), q=50, m=400, flags="--batch-size 256 --steps 1000"),
}

ROOT = Path(__file__).resolve().parent.parent
TRAINING_SHARE = 0.8
VALIDATION_SHARE = 0.1
HALF_WIDTH_90 = statistics.NormalDist().inv_cdf(0.95)


def data_folder() -> Path:
    return Path(os.environ.get("GPLVM_SHARED_DIR", ROOT.parent / "shared")) / "data"


def load(name: str, folder: Path) -> Array:
    readers: dict[str, Callable[[], Array]] = {
        "oil": lambda: np.loadtxt(folder / "oil_flow/train.csv", delimiter=",", skiprows=1),
        "qpcr": lambda: np.loadtxt(
            folder / "guo_qpcr/guo_qpcr.csv", delimiter=",", skiprows=1, usecols=range(1, 49)
        ),
        "faces": lambda: np.load(folder / "frey_faces/images.npy") / 255,
        "mnist": lambda: np.load(folder / "mnist/images.npy")[:5000] / 255,
    }
    return readers[name]()


@dataclass(frozen=True)
class Task:
    """Fit `training`, then predict `truth`: as new rows, or only its `scored` entries."""

    name: str
    training: Array
    truth: Array
    scored: Mask | None = None


@dataclass(frozen=True)
class Prediction:
    mean: Array
    variance: Array | None = None
    note: str = ""


def with_hidden(name: str, y: Array, fraction: float, seed: int) -> Task:
    hidden = (np.random.default_rng(seed).random(y.shape) < fraction) & ~np.isnan(y)
    return Task(name, np.where(hidden, np.nan, y), y, hidden)


def make_tasks(y: Array, fractions: list[float], splits: int) -> Iterator[Task]:
    for fraction in fractions:
        yield with_hidden(f"{fraction:.0%} hidden", y, fraction, seed=0)
    for seed in range(0 if fractions else splits):
        order = np.random.default_rng(seed).permutation(len(y))
        training, test = np.split(y[order], [int(TRAINING_SHARE * len(y))])
        yield Task(f"split {seed}", training, test)


def with_gplvm(task: Task, options: argparse.Namespace) -> Prediction:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def gplvm(*words: str) -> str:
            command = [str(options.gplvm.resolve()), *words, *options.run_flags]
            done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)
            if done.returncode != 0:
                sys.exit(f"gplvm {words[0]} ended with status {done.returncode}")
            return done.stdout

        np.save(folder / "training.npy", task.training)
        fit = json.loads(gplvm("fit", "training.npy", "-o", "m.npz", "--json", *options.fit_flags))
        outputs = ("-o", "mean.npy", "--variance-output", "variance.npy")
        if task.scored is None:
            np.save(folder / "test.npy", task.truth)
            gplvm("transform", "m.npz", "test.npy", "-o", "latents.npy", "--variances")
            gplvm("decode", "m.npz", "latents.npy", *outputs)
        else:
            gplvm("impute", "m.npz", *outputs)
        note = "bound {elbo:.1f}, {steps} {method} steps in {seconds:.1f} s on {device}, "
        note += "{stop_reason}"
        return Prediction(
            np.load(folder / "mean.npy"), np.load(folder / "variance.npy"), note.format(**fit)
        )


def with_pca(task: Task, options: argparse.Namespace) -> Prediction:
    centre = task.training.mean(0)
    axes = np.linalg.svd(task.training - centre, full_matrices=False)[2][: options.latent_dim]
    return Prediction(centre + (task.truth - centre) @ axes.T @ axes)


def with_gpy(task: Task, options: argparse.Namespace) -> Prediction:
    centre = task.training.mean(0)
    np.random.seed(0)  # noqa: NPY002 (GPy draws from the global generator.)
    model = import_module("GPy").models.BayesianGPLVM(
        task.training - centre, options.latent_dim, num_inducing=options.inducing
    )
    model.optimize(max_iters=options.gpy_steps)
    mean, variance = model.predict(model.infer_newX(task.truth - centre)[0])
    return Prediction(centre + mean, variance, f"bound {model.log_likelihood().item():.1f}")


def measure(task: Task, prediction: Prediction) -> dict[str, Array]:
    scored = np.ones(task.truth.shape, bool) if task.scored is None else task.scored
    squares = (prediction.mean - task.truth)[scored] ** 2
    figures = {"RMSE": np.sqrt(squares.mean())}
    if prediction.variance is not None:
        variance = np.broadcast_to(prediction.variance, scored.shape)[scored]
        nlpd = 0.5 * (np.log(2 * np.pi * variance) + squares / variance)
        if task.scored is None:
            figures["NLPD per row"] = nlpd.sum() / len(task.truth)
        else:
            figures["NLPD per entry"] = nlpd.mean()
        figures["90% coverage"] = np.mean(squares <= HALF_WIDTH_90**2 * variance)
        quintiles = np.array_split(squares[np.argsort(variance, kind="stable")], 5)
        figures["RMSE by variance quintile"] = np.sqrt([part.mean() for part in quintiles])
    return figures


def show(task: str, side: str, figures: dict[str, Array], note: str = "") -> None:
    parts = [
        f"{name} {' '.join(f'{value:.4g}' for value in np.atleast_1d(values))}"
        for name, values in figures.items()
    ]
    print(f"{task:11} {side:6}", "; ".join([*parts, note] if note else parts), flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    build = Path(os.environ.get("GPLVM_BUILD_DIR", ROOT / "build"))
    add("name", choices=list(EXPERIMENTS))
    add("--latent-dim", type=int, metavar="Q")
    add("--inducing", type=int, metavar="M")
    add("--hidden", type=float, nargs="*", metavar="FRACTION", help="of the entries")
    add("--splits", type=int, default=3, help="how many 80/20 splits to average (3)")
    add(
        "--validate",
        action="store_true",
        help="to choose settings: hide a further 10%% of what the fit sees, and score only that",
    )
    add("--gpy", action="store_true", help="also run GPy on the splits")
    add("--gpy-steps", type=int, default=5000, help="GPy's limit on evaluations (5000)")
    add("--device", help="auto, cpu, cuda or cuda:N")
    add("--threads", help="CPU threads")
    add("--gplvm", type=Path, default=build / "bin/gplvm", help="the program")
    add("--data-dir", type=Path, default=data_folder(), help="holds oil_flow/ and the others")
    known, _ = parser.parse_known_args()
    own = EXPERIMENTS[known.name]
    parser.set_defaults(latent_dim=own.q, inducing=own.m, hidden=list(own.hidden))
    options, others = parser.parse_known_args()

    words = [*own.flags.split(), *(part for word in others for part in word.split("=", 1))]
    if len(words) % 2:
        parser.error(f"each flag for gplvm fit takes one value: {' '.join(others)}")
    if options.gpy and (options.hidden or options.validate):
        parser.error("--gpy is for the splits, without --validate")
    if not options.gplvm.is_file():
        parser.error(f"{options.gplvm} is absent; run ./build.sh build, or pass --gplvm")
    flags = {"--latent-dim": options.latent_dim, "--inducing": options.inducing}
    flags |= dict(zip(words[::2], words[1::2], strict=True))
    options.fit_flags = [f"{flag}={value}" for flag, value in flags.items()]
    where = {"--device": options.device, "--threads": options.threads}
    options.run_flags = [f"{flag}={value}" for flag, value in where.items() if value]
    return options


def main() -> None:
    options = parse_options()
    try:
        y = load(EXPERIMENTS[options.name].data, options.data_dir)
    except OSError as error:
        sys.exit(f"{error}; pass --data-dir")
    tasks = list(make_tasks(y, options.hidden, options.splits))
    sides = {"gplvm": with_gplvm}
    if options.validate:
        # Built from the training data alone, so that it cannot see the test entries.
        tasks = [with_hidden(task.name, task.training, VALIDATION_SHARE, seed=1) for task in tasks]
    elif not options.hidden:
        sides |= {"PCA": with_pca} | ({"GPy": with_gpy} if options.gpy else {})
    scope = "validation entries" if options.validate else "test entries"
    print(f"{options.name}, {y.shape[0]} x {y.shape[1]}, {scope}:", *options.fit_flags, flush=True)

    for side, predict in sides.items():
        results = []
        for task in tasks:
            start = time.perf_counter()
            prediction = predict(task, options)
            seconds = np.array(time.perf_counter() - start)
            results.append(measure(task, prediction) | {"seconds": seconds})
            show(task.name, side, results[-1], prediction.note)
        if len(results) > 1 and not options.hidden:
            show("mean", side, {key: np.mean([r[key] for r in results], 0) for key in results[0]})


if __name__ == "__main__":
    main()

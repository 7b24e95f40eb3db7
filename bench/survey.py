"""Times gplvm alone, and prints Markdown tables of milliseconds.

features    each latent mode, likelihood, kernel and layout of holes, by threads and instruction set
interfaces  the same calls through C++, the command line and Python, which must be installed
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from cases import Settings
from processes import Gplvm

ROOT = Path(__file__).resolve().parent.parent
CALLS = ("fit", "transform", "impute", "variances", "save", "load")
STEPS = 50
Calls = dict[str, Callable[[], object]]


def varying(key: str, *values: str) -> list[Settings]:
    return [{key: value} for value in values]


FEATURE_SHAPE: Settings = {"n": 2000, "d": 30, "m": 40, "q": 5}
KERNELS = ("linear", "rbf + linear", "matern12", "matern32", "matern52", "rq", "periodic * rbf")
FEATURES: list[Settings] = [
    {},
    {"missing": 0.3},
    {"missing": 0.3, "covariance": "shared-basis"},
    {"missing": 0.9, "sparse": 1},
    {"noise_per_column": "true"},
    *varying("latent", "point", "map", "full", "encoder"),
    *varying("likelihood", "bernoulli", "poisson", "negative-binomial", "student-t"),
    *varying("kernel", *KERNELS),
]
MACHINES: dict[str, Settings] = {
    "two threads": {"threads": 2},
    "one thread": {"threads": 1},
    "AVX2": {"threads": 2, "simd": "avx2"},
}
# N, D, M, Q
SHAPES = ((100, 12, 17, 2), (3000, 784, 64, 7), (100_000, 12, 17, 3))


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(names)
    print_row("---" for _ in names)


def milliseconds(seconds: float) -> str:
    return f"{float(f'{1000 * seconds:.3g}'):,g}"


def time_in_cpp(bench: Gplvm, settings: Settings) -> dict[str, float]:
    sample = bench.sample("calls", settings | {"steps": STEPS})
    return {name: sample.get(name, sample)["seconds"] for name in CALLS}


def median_seconds(call: Callable[[], object]) -> float:
    samples: list[float] = []
    while len(samples) < 3 or sum(samples) < 0.2:
        start = time.perf_counter()
        call()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def survey_features(programs: Path) -> None:
    bench = Gplvm(programs / "gplvm_bench", "", timeout=600)
    first, *others = MACHINES
    print_header("Settings", *CALLS[:4], *(f"All four, {name}" for name in others))
    for feature in FEATURES:
        times = {
            name: list(time_in_cpp(bench, FEATURE_SHAPE | feature | machine).values())[:4]
            for name, machine in MACHINES.items()
        }
        title = " ".join(f"{key}={value}" for key, value in feature.items())
        ratios = (f"{sum(times[name]) / sum(times[first]):.1f}x" for name in others)
        print_row(
            [f"`{title}`" if title else "Defaults", *map(milliseconds, times[first]), *ratios]
        )


def command_line_calls(program: Path, table: Path, m: int, q: int, threads: int) -> Calls:
    model = table.with_name("m.npz")
    latents, out, spread = (table.with_name(f"{name}.npy") for name in ("latents", "out", "spread"))

    def command(*words: object) -> Callable[[], object]:
        line = list(map(str, (program, *words, "--threads", threads, "--device", "cpu")))
        return partial(subprocess.run, line, capture_output=True, check=True)

    return {
        "fit": command(
            "fit", table, "-o", model, "--inducing", m, "--latent-dim", q, "--steps", STEPS
        ),
        "transform": command("transform", model, table, "-o", latents, "--variances"),
        # A model keeps no complete table to impute, and decoding is the same work.
        "impute": command("decode", model, latents, "-o", out),
        "variances": command("decode", model, latents, "-o", out, "--variance-output", spread),
    }


def python_calls(table: Path, m: int, q: int, threads: int) -> Calls:
    from gplvm import GPLVM  # Only this survey needs the package.

    y, path = np.load(table), table.with_name("m.npz")
    model = GPLVM(
        n_components=q,
        n_inducing=m,
        max_iter=STEPS,
        n_threads=threads,
        device="cpu",
        random_state=0,
        verbose=False,
    )
    return {
        "fit": partial(model.fit, y),
        "transform": partial(model.transform, y),
        "impute": partial(model.impute, y, training_rows=True),
        "variances": partial(model.impute, y, training_rows=True, return_variance=True),
        "save": partial(model.save, path),
        "load": partial(GPLVM.load, path),
    }


def survey_interfaces(programs: Path) -> None:
    bench = Gplvm(programs / "gplvm_bench", "", timeout=600)
    print_header("N, D, M, Q", "Threads", "Through", *CALLS)
    for (n, d, m, q), threads in product(SHAPES, (2, 1)):
        with tempfile.TemporaryDirectory() as folder:
            settings: Settings = {"n": n, "d": d, "m": m, "q": q, "threads": threads}
            times = {"C++": time_in_cpp(bench, settings | {"dump": folder})}
            table = Path(folder, "y.npy")
            np.save(table, np.fromfile(Path(folder, f"in.y.{n}x{d}.f64")).reshape(n, d))
            for name, calls in (
                ("Python", python_calls(table, m, q, threads)),
                ("CLI", command_line_calls(programs / "gplvm", table, m, q, threads)),
            ):
                times[name] = {call: median_seconds(run) for call, run in calls.items()}
        for name, seconds in times.items():
            cells = (milliseconds(seconds[call]) if call in seconds else "" for call in CALLS)
            print_row([f"{n:,}, {d}, {m}, {q}", threads, name, *cells])


if __name__ == "__main__":
    surveys = {"features": survey_features, "interfaces": survey_interfaces}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("survey", choices=surveys)
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bin")
    options = parser.parse_args()
    surveys[options.survey](options.programs)

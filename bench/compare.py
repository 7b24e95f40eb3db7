"""Times gplvm beside its peers, on the same inputs, and prints the speed-ups.

gplvm_bench runs first and dumps its inputs and results. Each peer, in a process of its own, checks
its results against those and picks its fastest variant. Then the sides take turns, so that a
drifting clock or a noisy neighbour falls on all alike.
"""

import argparse
import json
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, replace
from fnmatch import fnmatch
from pathlib import Path

import report
from cases import Case, Settings
from peers import PEERS, why_unavailable
from processes import Gplvm, Record, RunError, Worker
from suites import SUITES, suite

ROOT = Path(__file__).resolve().parent.parent
# The relative difference in norm, over each result, that still counts as the same values.
TOLERANCE = {"float64": 1e-9, "float32": 2e-3}


@contextmanager
def noting_failure(side: Record) -> Iterator[None]:
    try:
        yield
    except RunError as error:
        side.update(problem=f"failed: {error}", failed=True)


class Comparison:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.deadline = time.monotonic() + options.budget
        self.gplvm = Gplvm(options.bench, options.library_path, options.timeout)
        self.workers = {peer: Worker(peer, options.device, options.simd) for peer in options.peers}
        self.versions: Record = {}

    def ask(self, peer: str, verb: str, **arguments: object) -> Record:
        timeout = min(self.options.timeout, self.deadline - time.monotonic())
        return self.workers[peer].ask(verb, timeout, **arguments)

    def why_skipped(self, peer: str) -> str | None:
        if time.monotonic() > self.deadline:
            return "the time budget is spent"
        if self.workers[peer].timed_out:
            return "it ran out of time in an earlier case"
        return why_unavailable(peer, self.options.device)

    def settings_for(self, case: Case) -> Settings:
        settings = case.settings | {"device": self.options.device, "threads": self.options.threads}
        settings["simd"] = self.options.simd
        if case.workload in ("psi", "statistics", "weighted", "kernel"):
            settings["seconds"] = self.options.seconds
        if case.data:
            settings["data"] = str(self.options.data_dir / case.data)
        return settings

    def prepare_peers(self, case: Case, settings: Settings, folder: Path) -> dict[str, Record]:
        sides: dict[str, Record] = {p: {"samples": []} for p in case.peers if p in self.workers}

        def prepare(peer: str) -> None:
            if reason := self.why_skipped(peer):
                sides[peer]["problem"] = f"skipped: {reason}"
                return
            with noting_failure(sides[peer]):
                reply = self.ask(
                    peer,
                    "prepare",
                    workload=case.workload,
                    settings=settings | {"cap_seconds": self.options.cap_seconds},
                    folder=str(folder),
                    search_seconds=self.options.search_seconds,
                )
                self.versions[peer] = reply["versions"]
                difference = sides[peer]["difference"] = reply["difference"]
                if (difference or 0) > TOLERANCE[str(settings.get("dtype", "float64"))]:
                    sides[peer].update(wrong=f"WRONG: {reply['worst']} is not gplvm's", failed=True)

        # Compiling leaves a GPU idle, so there the peers compile together, before any timing.
        with ThreadPoolExecutor(1 if self.options.device == "cpu" else len(PEERS)) as pool:
            list(pool.map(prepare, sides))
        for peer, side in sides.items():
            if "problem" not in side:
                with noting_failure(side):
                    side.update(self.ask(peer, "choose"))
        return sides

    def measure(self, case: Case, folder: Path) -> Record:
        ours: Record = {"samples": []}
        peers: dict[str, Record] = {}
        settings = self.settings_for(case)
        for turn in range(case.seeds or self.options.rounds):
            seed = turn if case.seeds else 0
            extra: Settings = {"seed": seed, "dump": "" if turn else str(folder)}
            with noting_failure(ours):
                ours["samples"].append(self.gplvm.sample(case.workload, settings | extra))
            if not ours["samples"]:
                break  # There is no dump for the peers to read.
            if turn == 0:
                peers = self.prepare_peers(case, settings, folder)
            for peer, side in peers.items():
                if "problem" not in side:
                    with noting_failure(side):
                        sample = self.ask(peer, "time", seed=seed, seconds=self.options.seconds)
                        side["samples"].append(sample)
            if time.monotonic() > self.deadline:
                break
        self.versions["gplvm"] = self.gplvm.versions
        sides = {"gplvm": ours} | peers
        report.summarise(sides)
        return asdict(case) | {"sides": sides}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    shared = Path(os.environ.get("GPLVM_SHARED_DIR", ROOT.parent / "shared"))
    build = Path(os.environ.get("GPLVM_BUILD_DIR", ROOT / "build"))
    add("cases", nargs="*", default=["*"], help="names or patterns, such as 'psi-f64-*'")
    add("--skip", nargs="+", default=[], metavar="CASE", help="names or patterns to leave out")
    add("--list", action="store_true", help="print the chosen cases and stop")
    add("--suite", choices=SUITES, help="the shapes; by default, those for the device")
    add("--set", nargs="+", default=[], metavar="KEY=VALUE", help="change the cases' settings")
    add("--peers", nargs="*", choices=list(PEERS), default=list(PEERS), help="none: gplvm alone")
    add("--device", default="cpu", help="cpu, cuda or cuda:N")
    add("--threads", type=int, default=0, help="hold every side to this many cores")
    add("--simd", choices=("best", "avx2"), default="best", help="hold every side to AVX2")
    add("--rounds", type=int, default=3, help="turns that each side takes (3)")
    add("--seconds", type=float, default=0.5, help="least time of a turn (0.5)")
    add("--search-seconds", type=float, default=15, help="try no further variant after this (15)")
    add("--cap-seconds", type=float, default=300, help="stop a peer's whole fit after this (300)")
    add("--timeout", type=float, default=600, help="seconds that one turn or set-up may take (600)")
    add("--budget", type=float, default=float("inf"), help="seconds after which gplvm runs alone")
    add("--bench", type=Path, default=build / "bin/gplvm_bench", help="the benchmark program")
    add("--library-path", default="", help="LD_LIBRARY_PATH for that program alone")
    add("--data-dir", type=Path, default=shared / "data", help="holds oil_flow/train.csv")
    add("--json", type=Path, default=build / "comparison.json", help="where the results go")
    return parser.parse_args()


def choose_cases(options: argparse.Namespace) -> list[Case]:
    known = suite(options.suite or ("cpu" if options.device == "cpu" else "gpu"))
    for pattern in options.cases:
        if not any(fnmatch(case.name, pattern) for case in known):
            sys.exit(f"no case matches {pattern}; there are: {' '.join(c.name for c in known)}")
    changes = {key: value for key, _, value in (word.partition("=") for word in options.set)}
    return [
        # A target holds for its own shape only.
        replace(case, settings=case.settings | changes, target=None if changes else case.target)
        for case in known
        if any(fnmatch(case.name, pattern) for pattern in options.cases)
        and not any(fnmatch(case.name, pattern) for pattern in options.skip)
    ]


def main() -> int:
    options = parse_options()
    cases = choose_cases(options)
    if options.list:
        for case in cases:
            print(f"{case.name:26}", case.workload, *(f"{k}={v}" for k, v in case.settings.items()))
        return 0
    if not options.bench.is_file():
        sys.exit(f"{options.bench} is absent; run ./build.sh build, or pass --bench")
    if options.threads:  # Children inherit this, and it is the only limit that JAX obeys.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Unwind, to stop the workers.

    comparison = Comparison(options)
    results: list[Record] = []
    document = report.describe_machine() | {"versions": comparison.versions, "cases": results}
    options.json.parent.mkdir(parents=True, exist_ok=True)
    print(report.HEADER, flush=True)
    try:
        for case in cases:
            if case.data and not (options.data_dir / case.data).exists():
                print(f"{case.name:26} skipped: no {case.data} in --data-dir, {options.data_dir}")
                continue
            with tempfile.TemporaryDirectory() as folder:
                results.append(comparison.measure(case, Path(folder)))
            print(report.table_rows(results[-1]), flush=True)
            # Replaced whole after each case, so that an interrupted run keeps what it measured.
            partial = options.json.with_suffix(".partial")
            partial.write_text(json.dumps(document, indent=1) + "\n")
            partial.replace(options.json)
    finally:
        for worker in comparison.workers.values():
            worker.stop()
    return int(any("failed" in side for result in results for side in result["sides"].values()))


if __name__ == "__main__":
    sys.exit(main())

"""Describes the machine, summarises samples and prints the table."""

import os
import platform
import statistics
import subprocess
from datetime import datetime, timezone
from pathlib import Path

from processes import Record


def _output(*command: str) -> str | None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()


def describe_machine() -> Record:
    here = Path(__file__).parent
    bundled = here.parent / "COMMIT"
    describe = ("git", "-C", str(here), "describe", "--always", "--dirty")
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return {
        "commit": bundled.read_text().strip() if bundled.exists() else _output(*describe),
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "cpu": next(models, platform.machine()),
        "cores": len(os.sched_getaffinity(0)),
        "load_average": os.getloadavg()[0],
        "gpu": _output("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"),
        "python": platform.python_version(),
    }


def _seconds_to(error: float, sample: Record) -> float:
    return float(min(seconds for seconds, reached in sample["curve"] if reached <= error))


def _settle_race(ours: Record, peer: Record) -> None:
    """The finishing line is just above the least error that both sides reach."""
    sides = ours["samples"][0], peer["samples"][0]
    least = [min(error for _, error in side["curve"]) for side in sides]
    line = 1.02 * max(least)
    own, other = (_seconds_to(line, side) for side in sides)
    peer.update(median=other, min=other, max=other, speedup=other / own)
    peer["variant"] = (
        f"to an error of {line:.4f}, gplvm in {_duration(own)}; "
        f"least errors {least[1]:.4f} and gplvm's {least[0]:.4f}"
    )


def summarise(sides: dict[str, Record]) -> None:
    """Adds medians and speed-ups. There is none where gplvm failed or the values disagree."""
    for side in sides.values():
        times = [sample["seconds"] for sample in side["samples"]]
        if times:
            side.update(median=statistics.median(times), min=min(times), max=max(times))
    ours = sides["gplvm"]
    for side in sides.values():
        if side is not ours and "median" in side and "wrong" not in side and "problem" not in ours:
            side["speedup"] = side["median"] / ours["median"]
            if "curve" in side["samples"][0]:
                _settle_race(ours, side)


def _duration(seconds: float) -> str:
    return f"{seconds:.4g} s" if seconds >= 1 else f"{seconds * 1e3:.4g} ms"


def _notes(side: Record, workload: str) -> str:
    samples = side["samples"]

    def median(key: str) -> float:
        return float(statistics.median(sample[key] for sample in samples))

    notes = [side[key] for key in ("wrong", "problem", "variant") if side.get(key)]
    for name in ("forward", "backward", "predict"):
        if samples and name in samples[0]:
            seconds = statistics.median(sample[name]["seconds"] for sample in samples)
            notes.append(f"{name} {_duration(seconds)}")
    if side.get("difference") is not None:
        notes.append(f"differs by {side['difference']:.0e}")
    if samples and workload == "fit":
        notes.append(f"{median('elbo'):.0f} nats, {median('evaluations'):.0f} evaluations")
    if samples and workload == "new-rows":
        notes.append(f"RMSE {median('error'):.4f} on the holes")
    if samples and workload == "ratings":
        notes.append(f"peak host memory {median('peak_memory_bytes') / 1e6:.0f} MB")
    if samples and workload == "collapsed" and "workspace_bytes" in samples[0]:
        notes.append(f"workspace {median('workspace_bytes') / 1e6:.1f} MB")
    if samples and workload == "epoch":
        notes.append(f"{median('fit_seconds'):.1f} s with the start and the final pass")
    if short := sum(sample.get("fell_short", False) for sample in samples):
        notes.append(f"{short} fits fell short and count only the time that they ran")
    return "; ".join(notes)


HEADER = f"{'case':26} {'side':16} {'median':>10} {'range':>6} {'speed-up':>8} {'target':11} notes"


def table_rows(result: Record) -> str:
    rows = []
    target = result["target"]
    for name, side in result["sides"].items():
        median = spread = speedup = verdict = ""
        if "median" in side:
            median = _duration(side["median"])
            spread = f"{(side['max'] - side['min']) / side['median']:.0%}"
        if "speedup" in side:
            speedup = f"{side['speedup']:.1f}x"
            if target:
                verdict = f"{target:g}x {'met' if side['speedup'] >= target else 'MISSED'}"
        case = result["name"] if name == "gplvm" else ""
        notes = _notes(side, result["workload"])
        rows.append(
            f"{case:26} {name:16} {median:>10} {spread:>6} {speedup:>8} {verdict:11} {notes}"
        )
    return "\n".join(rows)

"""Measures whole fits of large generated tables, through the command line.

fit    one default fit: its time, memory, noise, reconstruction error and dimensions in use
ranks  the speed of two one-thread MPI ranks over that of one

Flags that are not listed here go to `gplvm fit`.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import large_data

ROOT = Path(__file__).resolve().parent.parent
SCORED_ROWS = 20_000


def own_memory(pid: int) -> int:
    """Resident bytes, apart from mapped files."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(1024 * int(line.split()[1]) for line in lines if line.startswith("RssAnon"))


def run_fit(command: list[str | Path]) -> dict[str, Any]:
    start = time.monotonic()
    peak = 0
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            peak = max(peak, own_memory(process.pid))
            time.sleep(0.02)
        output = process.communicate()[0]
    if process.returncode != 0:
        raise SystemExit("the fit failed")
    return dict(json.loads(output), wall_seconds=time.monotonic() - start, peak_bytes=peak)


def reconstruction_error(gplvm: Path, table: Path, model: Path) -> float:
    """Of evenly spaced rows, from their training latents."""
    y = np.load(table, mmap_mode="r")
    rows = slice(None, None, max(1, len(y) // SCORED_ROWS))
    latents, decoded = model.with_name("latents.npy"), model.with_name("decoded.npy")
    with np.load(model) as arrays:
        np.save(latents, np.hstack([arrays[f"latent_{k}"][rows] for k in ("mean", "variance")]))
    subprocess.run([gplvm, "decode", model, latents, "-o", decoded], check=True)
    return float(np.sqrt(np.mean((np.load(decoded) - y[rows]) ** 2)))


def report_fit(fit: list[str | Path], gplvm: Path, table: Path, model: Path, unit: float) -> None:
    result = run_fit(fit)
    print(
        f"{result['wall_seconds']:.1f} s on {result['device_description']};",
        f"{result['stop_reason']} after {result['steps']} steps;",
        f"peak memory beyond the mapped file {result['peak_bytes'] / 1e9:.2f} GB;",
        f"noise {result['noise'][0] ** 0.5 / unit:.4f};",
        f"reconstruction error {reconstruction_error(gplvm, table, model) / unit:.4f};",
        "median latent variances",
        *(f"{variance:.2g}" for variance in result["median_latent_variance"]),
    )


def report_ranks(fit: list[str | Path], rounds: int) -> None:
    mpirun = ["mpirun", "--allow-run-as-root", "--use-hwthread-cpus", "-n"]
    for method, steps in (("collapsed", 8), ("svi", 400)):
        flags = f"--method {method} --steps {steps} --tolerance 0 --no-pilot --threads 1".split()
        times: dict[int, list[float]] = {1: [], 2: []}
        for _ in range(rounds):
            for ranks, own in times.items():
                result = run_fit([*mpirun, str(ranks), *fit, *flags, "--device", "cpu"])
                own.append(result["training_seconds"] / result["evaluations"])
        one, two = (statistics.median(own) for own in times.values())
        print(f"{method}: {one * 1e3:.2f} ms a step, {two * 1e3:.2f} on two: {one / two:.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        allow_abbrev=False,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    build = Path(os.environ.get("GPLVM_BUILD_DIR", ROOT / "build"))
    parser.add_argument("what", choices=("fit", "ranks"))
    parser.add_argument("rows", type=float)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--dtype", choices=("float32", "uint8"), default="float32")
    parser.add_argument("--data-seed", type=int, default=0)
    parser.add_argument("--table", type=Path, help="keep the table here, or use the one that is")
    parser.add_argument("--latent-dim", default="5")
    parser.add_argument("--inducing", default="64")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--gplvm", type=Path, default=build / "bin/gplvm")
    options, flags = parser.parse_known_args()

    with tempfile.TemporaryDirectory() as folder:
        table = options.table or Path(folder, "table.npy")
        model = Path(folder, "model.npz")
        if not table.exists():
            large_data.write(
                table, int(options.rows), options.columns, options.data_seed, options.dtype
            )
        fit = [options.gplvm, "fit", table, "-o", model, *flags]
        fit += ["--latent-dim", options.latent_dim, "--inducing", options.inducing]
        if options.what == "ranks":
            report_ranks(fit, options.rounds)
        else:
            unit = large_data.LEVELS_PER_UNIT if options.dtype == "uint8" else 1
            report_fit(fit, options.gplvm, table, model, unit)


if __name__ == "__main__":
    main()

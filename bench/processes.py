"""The two kinds of child process: gplvm_bench, and a worker that holds one peer."""

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from cases import Settings

Record = dict[str, Any]


class RunError(Exception):
    """One side failed or ran out of time. The other measurements go on."""


class Gplvm:
    def __init__(self, program: Path, library_path: str, timeout: float) -> None:
        self._program = program
        self._timeout = timeout
        self._environment = dict(os.environ)
        if library_path:
            self._environment["LD_LIBRARY_PATH"] = library_path
        self.versions: Record = {}

    def sample(self, workload: str, settings: Settings) -> Record:
        """Seconds and counters of the "total" benchmark, with any others under their names."""
        words = [f"{key}={value}" for key, value in settings.items()]
        command = [str(self._program), workload, *words, "--benchmark_format=json"]
        try:
            done = subprocess.run(
                command,
                capture_output=True,
                text=True,
                timeout=self._timeout,
                env=self._environment,
                check=False,
            )
        except subprocess.TimeoutExpired:
            raise RunError(f"no answer in {self._timeout:.0f} s") from None
        if done.returncode != 0:
            raise RunError(done.stderr.strip()[-300:] or f"exit status {done.returncode}")
        output = json.loads(done.stdout)
        self.versions = {key: output["context"][key] for key in ("device", "blas")}
        counters = "multiply_adds exponentials workspace_bytes elbo steps evaluations".split()
        counters += ["peak_memory_bytes", "fit_seconds", "error"]
        passes = {
            run["name"].split("/")[0]: {"seconds": run["real_time"] / 1000}
            | {key: run[key] for key in counters if key in run}
            for run in output["benchmarks"]
        }
        if workload == "race":
            curve = [(run["seconds"], run["error"]) for run in passes.values()]
            return {"seconds": passes["total"]["seconds"], "curve": curve}
        return passes.pop("total") | passes


# What holds the peers' libraries to AVX2.
AVX2 = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}


def _peer_environment() -> dict[str, str]:
    # These two hold a current OpenBLAS to slow kernels.
    held_back = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    return {key: value for key, value in os.environ.items() if key not in held_back} | {
        # Keep freed blocks, or every large temporary pays for its page faults again.
        "MALLOC_MMAP_MAX_": "0",
        "MALLOC_TRIM_THRESHOLD_": str(2**34),
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",  # All sides share the GPU's memory.
        "MPLBACKEND": "agg",
    }


class Worker:
    """Lives across cases, to import and compile once. After an error it starts afresh."""

    def __init__(self, peer: str, device: str, simd: str) -> None:
        self._environment = _peer_environment() | (AVX2 if simd == "avx2" else {})
        self._command = [sys.executable, "-m", "peers.worker", peer, device]
        self._process: subprocess.Popen[str] | None = None
        self.timed_out = False  # Such a peer would use up the others' time in every case.

    def ask(self, verb: str, timeout: float, **arguments: object) -> Record:
        if timeout <= 0:
            raise RunError("the time budget is spent")
        if self._process is None:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd=Path(__file__).parent,
                env=self._environment,
                start_new_session=True,  # So that its compilers can be stopped with it.
            )
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        with suppress(BrokenPipeError):  # A dead worker shows as an empty reply.
            print(json.dumps([verb, arguments]), file=requests, flush=True)
        reply: Record = {"failure": f"no answer to '{verb}' in {timeout:.0f} s"}
        if select.select([replies], [], [], timeout)[0]:
            reply = json.loads(replies.readline() or '{"failure": "its process died"}')
        else:
            self.timed_out = True
        if "failure" in reply:
            self.stop()
            raise RunError(reply["failure"])
        return reply

    def stop(self) -> None:
        if self._process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

"""What rbf_psi and its vjp cost through Python, beside the same calls in gplvm_bench."""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import gplvm.ops
import gplvm.torch
from cases import Settings
from processes import Gplvm

SHAPES: dict[str, Settings] = {
    "tiny": {"n": 4, "m": 3, "q": 2},
    "large": {"n": 20_480, "m": 100, "q": 10},
}
SECONDS_PER_SAMPLE = 0.25
Calls = dict[tuple[str, str], Callable[[], object]]


def python_calls(n: int, m: int, q: int) -> Calls:
    """By pass and interface, on inputs distributed as gplvm_bench's are."""
    random = np.random.default_rng(0)
    inputs = [
        random.normal(size=(n, q)),
        random.uniform(0.5, 1.5, (n, q)),
        random.normal(size=(m, q)),
        random.uniform(1, 2, q),
        random.uniform(1, 2, 1),
    ]
    cotangents = [random.uniform(-0.5, 1, shape) for shape in [(n,), (n, m), (m, m)]]
    tensors, tensor_cotangents = (
        [torch.tensor(a) for a in group] for group in (inputs, cotangents)
    )
    leaves = [tensor.clone().requires_grad_() for tensor in tensors]
    return {
        ("forward", "ops, NumPy"): partial(gplvm.ops.rbf_psi, *inputs),
        ("backward", "ops, NumPy"): partial(gplvm.ops.rbf_psi_vjp, *inputs, *cotangents),
        ("forward", "ops, PyTorch"): partial(gplvm.ops.rbf_psi, *tensors),
        ("backward", "ops, PyTorch"): partial(gplvm.ops.rbf_psi_vjp, *tensors, *tensor_cotangents),
        ("forward", "autograd"): partial(gplvm.torch.rbf_psi, *leaves),
        ("total", "autograd"): lambda: torch.autograd.grad(
            gplvm.torch.rbf_psi(*leaves), leaves, tensor_cotangents
        ),
    }


def mean_seconds(call: Callable[[], object], before: Callable[[], object] | None) -> float:
    """`before` runs untimed ahead of each call."""
    call()
    total, count = 0.0, 0
    while total < SECONDS_PER_SAMPLE:
        if before is not None:
            before()
        start = time.perf_counter()
        call()
        total += time.perf_counter() - start
        count += 1
    return total / count


def main() -> None:
    square, tensor = np.ones((512, 512)), torch.ones(512, 512)
    rivals: dict[str, Callable[[], Any]] = {
        "numpy": lambda: square @ square,
        "torch": lambda: tensor @ tensor,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("--program", type=Path, default=Path("build/bin/gplvm_bench"))
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--after", choices=rivals, help="precede each call by its threaded product")
    options = parser.parse_args()

    for product in rivals.values():
        product()  # Starts the library's threads.
    shape = SHAPES[options.shape]
    calls = python_calls(*map(int, shape.values()))
    program = Gplvm(options.program, "", timeout=60)
    samples: dict[tuple[str, str], list[tuple[float, float]]] = {key: [] for key in calls}
    for _ in range(options.rounds):
        time.sleep(0.3)  # Lets this process's threads stop spinning, or they would slow C++ down.
        native = program.sample("psi", shape | {"seconds": SECONDS_PER_SAMPLE})
        for key, call in calls.items():
            passes = ("forward", "backward") if key[0] == "total" else key[:1]
            in_cpp = sum(native[name]["seconds"] for name in passes)
            samples[key].append((in_cpp, mean_seconds(call, rivals.get(options.after))))

    print(f"{program.versions['device']}; medians of {options.rounds} rounds, in microseconds")
    print(f"{'':24}{'C++':>10}{'Python':>10}{'added':>10}{'ratio':>8}  range of the ratio")
    for key, pairs in samples.items():
        cpp, python = (1e6 * statistics.median(side) for side in zip(*pairs, strict=True))
        ratios = [ours / theirs for theirs, ours in pairs]
        print(
            f"{key[0]:10}{key[1]:14}{cpp:10.1f}{python:10.1f}{python - cpp:10.1f}"
            f"{python / cpp:8.3f}  {min(ratios):.3f} to {max(ratios):.3f}"
        )


if __name__ == "__main__":
    main()

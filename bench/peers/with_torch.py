"""The operations in PyTorch, eager or with each chunk's step under torch.compile."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import torch

from .formulas import ROW_INPUTS, Library, Operation, pick
from .problem import Arrays, Problem, Variant

torch.set_float32_matmul_precision("highest")  # No TF32.


def synchronize(device: str) -> None:
    if device != "cpu":
        torch.cuda.synchronize(device)


def library_on(device: str) -> Library:
    solve = partial(torch.linalg.solve_triangular, upper=False)
    return Library(torch, torch.func.vjp, solve, partial(torch.as_tensor, device=device))


@cache
def make_operation(device: str, workload: str, m: int) -> Operation:
    return Operation(library_on(device), workload, m)


@cache
def make_step(operation: Operation, compiled: bool) -> Any:
    def step(rows: Arrays, out: Arrays, columns: Arrays, d_sums: Arrays, totals: Arrays) -> Arrays:
        results, totals = operation.step(rows, columns, d_sums, totals)
        for name, buffer in out.items():
            buffer.copy_(results[name])  # The compiler fuses this copy into the last kernel.
        return totals

    if not compiled:
        return step
    torch._dynamo.config.recompile_limit = 256  # Every case compiles this one function anew.
    return torch.compile(step, fullgraph=True, dynamic=False)


def chunked_variants(problem: Problem, operation: Operation) -> Iterator[Variant]:
    if problem.device != "cpu":
        torch.cuda.empty_cache()  # The other sides need the last case's memory.
    step = make_step(operation, problem.peer == "torch-compile")
    inputs = problem.inputs(ROW_INPUTS, operation.library.upload)
    buffers = operation.row_buffers(inputs)
    others: Arrays = {}

    def split(arrays: Arrays, size: int) -> list[Arrays]:
        # Detached slices are not views, which the compiler would trace back to the whole array.
        starts = range(0, problem.size("n"), size)
        chunks = [{k: v[i : i + size].detach() for k, v in arrays.items()} for i in starts]
        if problem.peer == "torch-compile":
            for chunk in chunks:
                for array in chunk.values():
                    torch._dynamo.maybe_mark_dynamic(array, 0)  # One compile for all chunk sizes.
        return chunks

    def run(chunks: list[tuple[Arrays, Arrays]]) -> None:
        columns, d_sums, totals = operation.begin(inputs)
        for rows, out in chunks:
            totals = step(rows, out, columns, d_sums, totals)
        others.update(operation.end(inputs, totals))
        synchronize(problem.device)

    def results(rows: int) -> Arrays:
        return {name: array[:rows].cpu().numpy() for name, array in (buffers | others).items()}

    for size in problem.chunk_sizes(operation.width):
        chunks = zip(split(pick(inputs, ROW_INPUTS), size), split(buffers, size), strict=True)
        yield Variant(f"chunk {size}", partial(run, list(chunks)), results)


def variants(problem: Problem) -> Iterator[Variant]:
    operation = make_operation(problem.device, problem.workload, problem.size("m"))
    return chunked_variants(problem, operation)

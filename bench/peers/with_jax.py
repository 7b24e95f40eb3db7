"""The operations under jax.jit: one compiled loop over chunks of rows."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.linalg import solve_triangular

from .formulas import ROW_INPUTS, Library, Operation, pick
from .problem import Arrays, Problem, Variant

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_default_matmul_precision", "highest")  # Else a GPU rounds float32 to TF32.

JAX = Library(jnp, jax.vjp, partial(solve_triangular, lower=True), jnp.asarray)
State = tuple[Arrays, Arrays]


@cache
def compiled(workload: str, m: int, size: int) -> Any:
    operation = Operation(JAX, workload, m)

    def whole(inputs: Arrays, buffers: Arrays) -> State:
        columns, d_sums, totals = operation.begin(inputs)
        all_rows = pick(inputs, ROW_INPUTS)

        def advance(first: int, count: int, state: State) -> State:
            rows = {k: lax.dynamic_slice_in_dim(v, first, count) for k, v in all_rows.items()}
            results, totals = operation.step(rows, columns, d_sums, state[1])
            update = lax.dynamic_update_slice_in_dim
            return {k: update(v, results[k], first, 0) for k, v in state[0].items()}, totals

        chunks, ragged = divmod(len(inputs["mean"]), size)
        state = lax.fori_loop(0, chunks, lambda i, s: advance(i * size, size, s), (buffers, totals))
        if ragged:
            state = advance(chunks * size, ragged, state)
        return state[0], operation.end(inputs, state[1])

    return jax.jit(whole, donate_argnums=1)


def variants(problem: Problem) -> Iterator[Variant]:
    platform, _, index = problem.device.partition(":")
    jax.config.update("jax_default_device", jax.devices(platform)[int(index or 0)])
    m = problem.size("m")
    operation = Operation(JAX, problem.workload, m)
    inputs = problem.inputs(ROW_INPUTS, jnp.asarray)
    buffers = operation.row_buffers(inputs)
    others: Arrays = {}

    def run(size: int) -> None:
        nonlocal buffers, others
        function = compiled(problem.workload, m, size)
        buffers, others = jax.block_until_ready(function(inputs, buffers))

    def results(rows: int) -> Arrays:
        return {name: np.asarray(array[:rows]) for name, array in (buffers | others).items()}

    for size in problem.chunk_sizes(operation.width):
        yield Variant(f"chunk {size}", partial(run, size), results)

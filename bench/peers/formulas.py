"""The operations as array code that JAX and PyTorch both run and differentiate.

Every exponent is one matrix product of row features with column features, and Psi2 covers only the
upper triangle. An operation has three parts, so that only what depends on the rows is chunked:

    columns(parameters)          -> features of the inducing inputs and of their pairs
    chunk(rows, columns)         -> results for each row, and sums over the rows
    finish(sums, parameters)     -> the other results; linear in the sums

The cotangents are known beforehand, so a chunk's vjp directly follows its forward pass and shares
its exponentials. That favours the peers: gplvm is timed on two separate calls.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .problem import Arrays

PARAMETERS = ("inducing", "lengthscale", "signal_variance", "chol")
LATENTS = ("mean", "variance")
ROW_RESULTS = {"kernel": ("k",), "psi": ("psi0", "psi1"), "statistics": ()}
ROW_INPUTS = (*LATENTS, "y", "d_k", "d_psi0", "d_psi1")


@dataclass(frozen=True)
class Library:
    xp: Any  # jax.numpy or torch
    vjp: Callable[..., Any]
    solve_lower: Callable[[Any, Any], Any]
    upload: Callable[[Any], Any]


def pick(arrays: Arrays, names: tuple[str, ...]) -> Arrays:
    return {name: arrays[name] for name in names if name in arrays}


def cotangents(inputs: Arrays, results: Arrays) -> Arrays:
    return {name: inputs["d_" + name] for name in results}


def gradients(arrays: Arrays) -> Arrays:
    return {"d_" + name: array for name, array in arrays.items()}


class Operation:
    def __init__(self, library: Library, workload: str, m: int) -> None:
        self.library, self.xp, self.workload, self.m = library, library.xp, workload, m
        first, second = np.triu_indices(m)
        pair = np.empty((m, m), dtype=np.int64)
        pair[first, second] = pair[second, first] = np.arange(len(first))
        self.first, self.second, self.pair = map(library.upload, (first, second, pair))
        self.width = m if workload == "kernel" else len(first)  # Of the widest temporary.

    def _powers(self, z: Any) -> Any:
        return self.xp.concatenate([self.xp.ones_like(z[:, :1]), z, z * z], axis=1).T

    def _features(self, log_scale: Any, precision: Any, mean: Any) -> Any:
        """Times a z's powers, these give log_scale_n - sum_q precision_nq (mean_nq - z_q)^2."""
        constant = log_scale - (precision * mean * mean).sum(1)[:, None]
        return self.xp.concatenate([constant, 2 * precision * mean, -precision], axis=1)

    def sum_exponentials(self, features: Any, powers: Any) -> Any:
        return self.xp.exp(features @ powers).sum(0)

    def columns(self, parameters: Arrays) -> Arrays:
        z = parameters["inducing"]
        columns = {
            "singles": self._powers(z),
            "square": parameters["lengthscale"] ** 2,
            "signal": parameters["signal_variance"] * 1,
        }
        if self.workload != "kernel":
            columns["pairs"] = self._powers((z[self.first] + z[self.second]) / 2)
        return columns

    def chunk(self, rows: Arrays, columns: Arrays) -> tuple[Arrays, Arrays]:
        xp, mean, square = self.xp, rows["mean"], columns["square"]
        log_signal = xp.log(columns["signal"])
        if self.workload == "kernel":
            precision = xp.ones_like(mean) * (0.5 / square)
            return {
                "k": xp.exp(self._features(log_signal, precision, mean) @ columns["singles"])
            }, {}

        def features(order: int) -> Any:
            spread = order * rows["variance"]
            log_scale = order * log_signal - 0.5 * xp.log1p(spread / square).sum(1)[:, None]
            return self._features(log_scale, 0.5 * order / (spread + square), mean)

        psi1 = xp.exp(features(1) @ columns["singles"])
        sums = {"pairs": self.sum_exponentials(features(2), columns["pairs"])}
        if self.workload == "statistics":
            return {}, sums | {"projection": psi1.T @ rows["y"]}
        return {"psi0": xp.ones_like(mean[:, :1]) * columns["signal"], "psi1": psi1}, sums

    def finish(self, sums: Arrays, parameters: Arrays) -> Arrays:
        if self.workload == "kernel":
            return {}
        z = parameters["inducing"] / parameters["lengthscale"]
        distance = ((z[:, None] - z[None]) ** 2).sum(2)
        psi2 = sums["pairs"][self.pair] * self.xp.exp(-distance / 4)
        if self.workload == "psi":
            return {"psi2": psi2}
        # Whitening the summed Psi2 is cheaper and less accurate than what gplvm does.
        solve, chol = self.library.solve_lower, self.xp.tril(parameters["chol"])
        return {"a": solve(chol, solve(chol, psi2).T), "b": solve(chol, sums["projection"])}

    def begin(self, inputs: Arrays) -> tuple[Arrays, Arrays, Arrays]:
        """The columns, the cotangent of the sums, and zeroed totals for `step` to add to."""
        xp, parameters = self.xp, pick(inputs, PARAMETERS)
        columns = self.columns(parameters)
        sums, d_sums = {}, {}
        if self.workload != "kernel":
            sums["pairs"] = xp.zeros_like(columns["pairs"][0])
            if self.workload == "statistics":
                sums["projection"] = xp.zeros_like(inputs["d_b"])
            results, pull_back = self.library.vjp(lambda s: self.finish(s, parameters), sums)
            (d_sums,) = pull_back(cotangents(inputs, results))
        totals = sums | gradients({name: xp.zeros_like(c) for name, c in columns.items()})
        return columns, d_sums, totals

    def step(
        self, rows: Arrays, columns: Arrays, d_sums: Arrays, totals: Arrays
    ) -> tuple[Arrays, Arrays]:
        """One chunk, forward and backward: its rows' results and gradients, and the new totals."""
        (results, sums), pull_back = self.library.vjp(
            lambda latents, c: self.chunk(rows | latents, c), pick(rows, LATENTS), columns
        )
        d_latents, d_columns = pull_back((cotangents(rows, results), pick(d_sums, tuple(sums))))
        added = sums | gradients(d_columns)
        return results | gradients(d_latents), {name: totals[name] + added[name] for name in totals}

    def end(self, inputs: Arrays, totals: Arrays) -> Arrays:
        """The results and gradients that belong to no row."""
        sums = pick(totals, ("pairs", "projection"))
        (columns, results), pull_back = self.library.vjp(
            lambda p: (self.columns(p), self.finish(sums, p)), pick(inputs, PARAMETERS)
        )
        (d_parameters,) = pull_back((cotangents(totals, columns), cotangents(inputs, results)))
        return dict(results) | gradients(d_parameters)

    def row_buffers(self, inputs: Arrays) -> Arrays:
        """Room for what `step` gives per row. As for gplvm, it is allocated outside the timing."""
        like = {name: inputs["d_" + name] for name in ROW_RESULTS[self.workload]}
        like |= gradients(pick(inputs, LATENTS))
        return {name: self.xp.zeros_like(array) for name, array in like.items()}

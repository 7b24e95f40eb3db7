"""The Psi statistics with KeOps reducing over rows and pairs, and PyTorch doing the rest."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import torch
from pykeops.torch import LazyTensor
from torch.utils import _pytree

from . import with_torch
from .formulas import Operation
from .problem import Problem, Variant


def _vjp(function: Callable[..., Any], *arguments: Any) -> tuple[Any, Callable[[Any], Any]]:
    """torch.func.vjp, through the plain autograd that KeOps needs."""
    arguments = _pytree.tree_map(lambda array: array.detach().requires_grad_(), arguments)
    inputs, layout = _pytree.tree_flatten(arguments)
    results = function(*arguments)

    def pull_back(cotangents: Any) -> Any:
        products = _pytree.tree_map(lambda a, b: (a * b).sum(), results, cotangents)
        total = torch.stack(_pytree.tree_leaves(products)).sum()
        gradients = torch.autograd.grad(total, inputs, materialize_grads=True)
        return _pytree.tree_unflatten(gradients, layout)

    return _pytree.tree_map(torch.detach, results), pull_back


class Reduction(Operation):
    rows_per_group = 0

    def sum_exponentials(self, features: Any, powers: Any) -> Any:
        # KeOps has a thread for each pair. Groups of rows multiply those, to fill a GPU.
        rows = len(features)
        size = next(r for r in range(min(rows, self.rows_per_group), 0, -1) if rows % r == 0)
        by_row = LazyTensor(features.view(-1, size, 1, features.shape[1]))
        by_pair = LazyTensor(powers.T.contiguous()[None, None])
        return (by_row | by_pair).exp().sum(1).sum(0)[:, 0]


def variants(problem: Problem) -> Iterator[Variant]:
    m = problem.size("m")
    library = replace(with_torch.library_on(problem.device), vjp=_vjp)
    for size in (4096, 1024, 16384):
        operation = Reduction(library, problem.workload, m)
        operation.rows_per_group = size
        operation.width = m  # Nothing of rows x pairs is stored.
        variant = next(with_torch.chunked_variants(problem, operation))
        yield replace(variant, name=f"groups of {size} rows")

"""The operations of `gplvm.ops` as differentiable PyTorch functions.

They take the same arguments, and CUDA tensors are processed on the current stream. By default a
call waits for its work, so that it can refuse a value out of range; `wait=False` only queues it.
They can be differentiated once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from gplvm import ops
from gplvm._extras import needs_extra

with needs_extra("torch"):
    import torch
    from torch import Tensor
    from torch.autograd.function import once_differentiable

if TYPE_CHECKING:
    from typing import Unpack


def _require_tensor(name: str, value: object) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, not {type(value).__name__}")


@dataclass(frozen=True)
class _Operation:
    forward: Callable[..., Any]
    vjp: Callable[..., ops.Arrays]
    reused: tuple[str, ...] = ()
    """The vjp's keywords for the first results, which it would otherwise recompute."""
    first: str = "mean"
    skips_zeros: bool = False
    """Whether the vjp takes None for a cotangent."""

    def __call__(self, keywords: Any, *inputs: Any) -> Any:
        _require_tensor(self.first, inputs[0])
        if torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in inputs):
            return _Function.apply(self, keywords, *inputs)
        return self.forward(*inputs, **keywords)


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, operation: _Operation, keywords: dict[str, Any], *inputs: Any) -> Any:
        results = operation.forward(*inputs, **keywords)
        kept = (results if isinstance(results, tuple) else (results,))[: len(operation.reused)]
        ctx.call = operation, keywords, [None if isinstance(x, Tensor) else x for x in inputs]
        ctx.save_for_backward(*[x if isinstance(x, Tensor) else None for x in inputs], *kept)
        ctx.set_materialize_grads(not operation.skips_zeros)
        return results

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *cotangents: Tensor | None) -> tuple[Tensor | None, ...]:
        operation, keywords, constants = ctx.call
        saved = ctx.saved_tensors
        inputs = [x if t is None else t for t, x in zip(saved, constants, strict=False)]
        reused = dict(zip(operation.reused, saved[len(inputs) :], strict=True))
        gradients = operation.vjp(*inputs, *cotangents, **reused, **keywords)
        needed = zip(gradients, ctx.needs_input_grad[2:], strict=True)
        return None, None, *[gradient if wanted else None for gradient, wanted in needed]


_KERNEL = _Operation(ops.rbf_kernel, ops.rbf_kernel_vjp, ("out",), first="x")
_PSI = _Operation(ops.rbf_psi, ops.rbf_psi_vjp, skips_zeros=True)
_ROW_PSI2 = _Operation(ops.rbf_row_psi2, ops.rbf_row_psi2_vjp)
_STATISTICS = _Operation(ops.rbf_statistics, ops.rbf_statistics_vjp, ("a", "b"))
_WEIGHTED = _Operation(ops.rbf_weighted_statistics, ops.rbf_weighted_statistics_vjp, ("a", "b"))
_PREDICT = _Operation(ops.rbf_predict, ops.rbf_predict_vjp, ("f_mean",))


def rbf_kernel(
    x: Tensor,
    inducing: Tensor,
    lengthscale: Tensor,
    signal_variance: Tensor | float,
    **options: Unpack[ops.Options],
) -> Tensor:
    """k(x, Z), (N, M)."""
    return _KERNEL(options, x, inducing, lengthscale, signal_variance)


def rbf_psi(
    mean: Tensor,
    variance: Tensor | None,
    inducing: Tensor,
    lengthscale: Tensor,
    signal_variance: Tensor | float,
    **options: Unpack[ops.Options],
) -> tuple[Tensor, ...]:
    """psi0 (N,), psi1 (N, M), and psi2 (M, M) summed over the rows."""
    return tuple(_PSI(options, mean, variance, inducing, lengthscale, signal_variance))


def rbf_row_psi2(
    mean: Tensor,
    variance: Tensor | None,
    inducing: Tensor,
    lengthscale: Tensor,
    signal_variance: Tensor | float,
    **options: Unpack[ops.Options],
) -> Tensor:
    """Each row's own psi2, (N, M, M)."""
    return _ROW_PSI2(options, mean, variance, inducing, lengthscale, signal_variance)


def rbf_statistics(
    mean: Tensor,
    variance: Tensor | None,
    inducing: Tensor,
    lengthscale: Tensor,
    signal_variance: Tensor | float,
    y: Tensor,
    weights: Tensor | None,
    chol: Tensor,
    **options: Unpack[ops.Options],
) -> tuple[Tensor, ...]:
    """The whitened a (M, M) and b (M, D) of `gplvm.ops.rbf_statistics`."""
    inputs = mean, variance, inducing, lengthscale, signal_variance, y, weights, chol
    return tuple(_STATISTICS(options, *inputs))


def rbf_weighted_statistics(
    mean: Tensor,
    variance: Tensor | None,
    inducing: Tensor,
    lengthscale: Tensor,
    signal_variance: Tensor | float,
    y: Tensor,
    weights: Tensor,
    chol: Tensor,
    *,
    pattern: ops.Pattern | None = None,
    **options: Unpack[ops.Options],
) -> tuple[Tensor, ...]:
    """Each column's a (D, P) and b (D, M), as in `gplvm.ops.rbf_weighted_statistics`."""
    inputs = mean, variance, inducing, lengthscale, signal_variance, y, weights, chol
    return tuple(_WEIGHTED({"pattern": pattern, **options}, *inputs))


def rbf_predict(
    mean: Tensor,
    variance: Tensor | None,
    inducing: Tensor,
    lengthscale: Tensor,
    signal_variance: Tensor | float,
    chol: Tensor,
    inducing_mean: Tensor,
    inducing_covariance: Tensor,
    *,
    pattern: ops.Pattern | None = None,
    **options: Unpack[ops.Options],
) -> tuple[Tensor, ...]:
    """Each entry's mean and variance, as in `gplvm.ops.rbf_predict`."""
    inputs = mean, variance, inducing, lengthscale, signal_variance, chol
    keywords = {"pattern": pattern, **options}
    return tuple(_PREDICT(keywords, *inputs, inducing_mean, inducing_covariance))


class _ExpectedLogLikelihood(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, options: dict[str, Any], *inputs: Tensor) -> Tensor:
        value, *derivatives = ops.gaussian_expected_log_likelihood(*inputs, **options)
        ctx.save_for_backward(*inputs, *derivatives)
        return value

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        y, weights, f_mean, f_variance, by_mean, by_variance = ctx.saved_tensors
        by_weight = (1 / weights - (y - f_mean) ** 2 - f_variance) / 2
        by_weight = torch.where(weights == 0, 0, by_weight)
        return None, *[cotangent * by for by in (-by_mean, by_weight, by_mean, by_variance)]


def gaussian_expected_log_likelihood(
    y: Tensor, weights: Tensor, f_mean: Tensor, f_variance: Tensor, **options: Unpack[ops.Options]
) -> Tensor:
    """Each entry's E log N(y | f, 1 / weight). An entry of weight zero has no value or gradient."""
    inputs = {"y": y, "weights": weights, "f_mean": f_mean, "f_variance": f_variance}
    for name, value in inputs.items():
        _require_tensor(name, value)
    return _ExpectedLogLikelihood.apply(options, *inputs.values())

"""gplvm's kernels as the Psi statistics of GPy's RBF kernel.

    gplvm.gpy.accelerate(model)

changes nothing else about a GPy model: its bound, gradients and optimiser stay GPy's own.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from gplvm import ops
from gplvm._extras import needs_extra

with needs_extra("gpy"):
    from GPy.core import Model
    from GPy.core.parameterization.variational import NormalPosterior
    from GPy.kern import RBF
    from GPy.kern.src.psi_comp import PSICOMP_RBF

if TYPE_CHECKING:
    from typing import Unpack

_Target = TypeVar("_Target")


def accelerate(target: _Target, **options: Unpack[ops.Options]) -> _Target:
    """Gives every RBF kernel in a GPy model or kernel a `PsiComputations`, and returns the target.

    The options are those of `gplvm.ops`: `device="cuda"` uses a GPU. Pass the model where there is
    one, because its evaluations then also keep NumPy's and SciPy's threads off the kernels' cores.
    """
    traverse = getattr(target, "traverse", None)
    if traverse is None:
        raise TypeError(f"target must be a GPy model or kernel, not {type(target).__name__}")
    parts: list[Any] = []
    traverse(parts.append)
    kernels = [part for part in parts if isinstance(part, RBF)]
    if not kernels:
        raise ValueError("target has no RBF kernel to accelerate")
    for kernel in kernels:
        kernel.psicomp = PsiComputations(**options)
    if isinstance(target, Model):
        target.parameters_changed = partial(_evaluate_on_one_blas_thread, target)
    return target


@cache
def _spinning_pools() -> Any:
    return ThreadpoolController().select(threading_layer="pthreads")


def _evaluate_on_one_blas_thread(model: Any) -> None:
    # NumPy and SciPy each have an OpenBLAS whose threads spin for 0.1 s after a product. They take
    # more from our threads, and from each other, than they save on GPy's small matrices.
    with _spinning_pools().limit(limits=1):
        type(model).parameters_changed(model)


class PsiComputations(PSICOMP_RBF):
    """A replacement for an RBF kernel's `psicomp`. Spike-and-slab posteriors stay with GPy."""

    def __init__(self, **options: Unpack[ops.Options]) -> None:
        super().__init__()
        self._options = options
        self._last: dict[Callable[..., Any], tuple[list[Any], Any]] = {}

    def psicomputations(
        self, kern: Any, Z: Any, variational_posterior: Any, return_psi2_n: bool = False
    ) -> Any:
        """psi0, psi1, and psi2 either summed or for each row."""
        if not isinstance(variational_posterior, NormalPosterior):
            return super().psicomputations(kern, Z, variational_posterior, return_psi2_n)
        inputs = _inputs(kern, Z, variational_posterior)
        psi0, psi1, psi2 = self._call(ops.rbf_psi, *inputs)
        return psi0, psi1, self._call(ops.rbf_row_psi2, *inputs) if return_psi2_n else psi2

    def psiDerivativecomputations(
        self,
        kern: Any,
        dL_dpsi0: Any,
        dL_dpsi1: Any,
        dL_dpsi2: Any,
        Z: Any,
        variational_posterior: Any,
    ) -> Any:
        """The gradients of the kernel's variance and lengthscale, Z and the posterior."""
        if not isinstance(variational_posterior, NormalPosterior):
            return super().psiDerivativecomputations(
                kern, dL_dpsi0, dL_dpsi1, dL_dpsi2, Z, variational_posterior
            )
        inputs = _inputs(kern, Z, variational_posterior)
        rows, size = len(inputs[0]), len(Z)
        # GPy's own code broadcasts these, and only sums the first.
        d_psi1 = np.broadcast_to(dL_dpsi1, (rows, size))
        if np.ndim(dL_dpsi2) == 3:
            d_psi2 = np.broadcast_to(dL_dpsi2, (rows, size, size))
            from_psi1 = self._call(ops.rbf_psi_vjp, *inputs, None, d_psi1, None)
            from_psi2 = self._call(ops.rbf_row_psi2_vjp, *inputs, d_psi2)
            gradients = [one + two for one, two in zip(from_psi1, from_psi2, strict=True)]
        else:
            gradients = self._call(ops.rbf_psi_vjp, *inputs, None, d_psi1, dL_dpsi2)
        d_mean, d_variance, d_inducing, d_lengthscale, d_signal_variance = gradients
        if kern.lengthscale.size == 1:
            d_lengthscale = d_lengthscale.sum()
        return (
            d_signal_variance.sum() + np.sum(dL_dpsi0),
            d_lengthscale,
            d_inducing,
            d_mean,
            d_variance,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_last": {}}

    def __deepcopy__(self, memo: dict[int, Any]) -> PsiComputations:
        return PsiComputations(**self._options)

    def _call(self, operation: Callable[..., Any], *arguments: Any) -> Any:
        """GPy asks for each result three times, and changes arrays in place between evaluations.

        So the last result is kept, and reused for arguments with equal values.
        """
        last = self._last.get(operation)
        if last is None or not all(map(np.array_equal, last[0], arguments)):
            del last  # Per-row arrays are large.
            self._last.pop(operation, None)
            copies = [None if a is None else np.array(a, np.float64, order="C") for a in arguments]
            last = self._last[operation] = copies, operation(*copies, **self._options)
        return last[1]


def _inputs(kern: Any, inducing: Any, posterior: Any) -> list[Any]:
    lengthscale = np.broadcast_to(kern.lengthscale, inducing.shape[1:])
    arrays = posterior.mean, posterior.variance, inducing, lengthscale, kern.variance
    return [np.asarray(array) for array in arrays]

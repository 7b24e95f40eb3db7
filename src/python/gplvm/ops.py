"""The fused operations and their vector-Jacobian products, on any array that supports DLPack.

The first argument decides the library, the device and the precision of a call, and the results
follow it. Row-major arrays are not copied. Numbers and lists are converted. A `_vjp` function takes
its operation's arguments and a cotangent for each result, and gives the gradient of each argument
in order, with None for one that was None.

Shapes use N rows, Q latent dimensions, M inducing inputs, D columns and P = M (M + 1) / 2. The RBF
operations start with the same five arguments:

    mean, variance    (N, Q)  each row's Gaussian; a variance of None means points
    inducing          (M, Q)  the inputs Z
    lengthscale       (Q,)
    signal_variance   a number, or an array of one value

`rbf_kernel` and `rbf_psi` work in float64 or float32, and the others in float64.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypedDict

from gplvm import _core
from gplvm._exchange import run

if TYPE_CHECKING:
    from typing import Unpack

Array: TypeAlias = Any
"""A NumPy array, a PyTorch tensor, or any other array that supports DLPack."""
Arrays: TypeAlias = tuple[Array, ...]


class Options(TypedDict, total=False):
    """The keywords that every operation takes."""

    device: str | None
    """With "cuda[:N]", host arrays are copied to that GPU and back. By default none moves."""
    threads: int
    """CPU threads. The default, 0, takes OpenMP's number."""
    wait: bool
    """False only queues the work of CUDA tensors. A value out of range is then reported by this
    thread's next call that waits on the same stream."""


class Pattern(NamedTuple):
    """Which entries exist, in compressed rows. With one, an array of entries has one dimension."""

    row_starts: Array
    """int64 (N + 1,), from 0."""
    columns: Array
    """int32, one per entry, ascending within a row. On a GPU the two arrays are trusted."""
    n_columns: int


def _run(operation: _core.Operation, arguments: dict[str, Any], first: str = "mean") -> Arrays:
    pattern = arguments.get("pattern")
    if pattern is not None:
        if not isinstance(pattern, tuple) or len(pattern) != len(Pattern._fields):
            raise TypeError("pattern must be a gplvm.ops.Pattern")
        parts = zip(Pattern._fields, pattern, strict=True)
        arguments = arguments | {f"pattern.{name}": part for name, part in parts}
    return run(operation, arguments, first, **arguments["options"])


def rbf_kernel(
    x: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    **options: Unpack[Options],
) -> Array:
    """k(x, Z), (N, M), for points x of shape (N, Q)."""
    return _run(_core.rbf_kernel, locals(), "x")[0]


def rbf_kernel_vjp(
    x: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    d_out: Array,
    *,
    out: Array = None,
    **options: Unpack[Options],
) -> Arrays:
    """The four gradients of `rbf_kernel`. Its result `out` is recomputed unless it is given."""
    if out is None:
        out = rbf_kernel(x, inducing, lengthscale, signal_variance, **options)
    return _run(_core.rbf_kernel_vjp, locals(), "x")


def rbf_psi(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    **options: Unpack[Options],
) -> Arrays:
    """The kernel's expectations: psi0 (N,), psi1 (N, M), and psi2 (M, M) summed over the rows."""
    return _run(_core.rbf_psi, locals())


def rbf_psi_vjp(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    d_psi0: Array,
    d_psi1: Array,
    d_psi2: Array,
    **options: Unpack[Options],
) -> Arrays:
    """The five gradients of `rbf_psi`. A cotangent of None is zero, and costs nothing."""
    return _run(_core.rbf_psi_vjp, locals())


def rbf_psi_and_vjp(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    d_psi0: Array,
    d_psi1: Array,
    d_psi2: Array,
    **options: Unpack[Options],
) -> Arrays:
    """The results of `rbf_psi` and then those of `rbf_psi_vjp`. A CPU needs one pass for both."""
    return _run(_core.rbf_psi_and_vjp, locals())


def rbf_row_psi2(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    **options: Unpack[Options],
) -> Array:
    """Each row's own psi2, (N, M, M). The other operations never store this array."""
    return _run(_core.rbf_row_psi2, locals())[0]


def rbf_row_psi2_vjp(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    d_out: Array,
    **options: Unpack[Options],
) -> Arrays:
    """The five gradients of `rbf_row_psi2`."""
    return _run(_core.rbf_row_psi2_vjp, locals())


def rbf_statistics(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    y: Array,
    weights: Array,
    chol: Array,
    **options: Unpack[Options],
) -> Arrays:
    """The whitened statistics, accurate where whitening a summed psi2 is not.

    With L = `chol` (M, M), `y` (N, D) and `weights` (N,), or None for ones, they are

        a (M, M) = L^-1 (sum_n weights_n psi2_n) L^-T
        b (M, D) = L^-1 sum_n weights_n psi1_n^T y_n
    """
    return _run(_core.rbf_statistics, locals())


def rbf_statistics_vjp(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    y: Array,
    weights: Array,
    chol: Array,
    d_a: Array,
    d_b: Array,
    *,
    a: Array = None,
    b: Array = None,
    **options: Unpack[Options],
) -> Arrays:
    """The eight gradients of `rbf_statistics`, whose `a` and `b` are recomputed unless given."""
    if a is None or b is None:
        a, b = rbf_statistics(
            mean, variance, inducing, lengthscale, signal_variance, y, weights, chol, **options
        )
    return _run(_core.rbf_statistics_vjp, locals())


def rbf_weighted_statistics(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    y: Array,
    weights: Array,
    chol: Array,
    *,
    pattern: Pattern | None = None,
    **options: Unpack[Options],
) -> Arrays:
    """`rbf_statistics` for each column, under a weight per entry: a (D, P) and b (D, M).

    `y` and `weights` are (N, D), or hold the entries of a `pattern`. Where a weight is zero, y is
    not read. A row of `a` is a lower triangle, row by row.
    """
    return _run(_core.rbf_weighted_statistics, locals())


def rbf_weighted_statistics_vjp(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    y: Array,
    weights: Array,
    chol: Array,
    d_a: Array,
    d_b: Array,
    *,
    pattern: Pattern | None = None,
    a: Array = None,
    b: Array = None,
    **options: Unpack[Options],
) -> Arrays:
    """The eight gradients of `rbf_weighted_statistics`; `a` and `b` are recomputed unless given."""
    if a is None or b is None:
        a, b = rbf_weighted_statistics(
            mean,
            variance,
            inducing,
            lengthscale,
            signal_variance,
            y,
            weights,
            chol,
            pattern=pattern,
            **options,
        )
    return _run(_core.rbf_weighted_statistics_vjp, locals())


def rbf_predict(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    chol: Array,
    inducing_mean: Array,
    inducing_covariance: Array,
    *,
    pattern: Pattern | None = None,
    **options: Unpack[Options],
) -> Arrays:
    """The mean and variance of each entry's function value: (N, D), or those of a `pattern`.

    Column d's whitened inducing values are Gaussian, with row d of `inducing_mean` (D, M) and the
    lower triangle in row d of `inducing_covariance` (D, P).
    """
    return _run(_core.rbf_predict, locals())


def rbf_predict_vjp(
    mean: Array,
    variance: Array,
    inducing: Array,
    lengthscale: Array,
    signal_variance: Array,
    chol: Array,
    inducing_mean: Array,
    inducing_covariance: Array,
    d_f_mean: Array,
    d_f_variance: Array,
    *,
    pattern: Pattern | None = None,
    f_mean: Array = None,
    **options: Unpack[Options],
) -> Arrays:
    """The eight gradients of `rbf_predict`, whose `f_mean` is recomputed unless given."""
    if f_mean is None:
        f_mean, _ = rbf_predict(
            mean,
            variance,
            inducing,
            lengthscale,
            signal_variance,
            chol,
            inducing_mean,
            inducing_covariance,
            pattern=pattern,
            **options,
        )
    return _run(_core.rbf_predict_vjp, locals())


def gaussian_expected_log_likelihood(
    y: Array, weights: Array, f_mean: Array, f_variance: Array, **options: Unpack[Options]
) -> Arrays:
    """Each entry's E log N(y | f, 1 / weight), and its derivatives by `f_mean` and `f_variance`.

    All arrays have one shape, of one or two dimensions. An entry of weight zero gives zeros.
    """
    return _run(_core.gaussian_expected_log_likelihood, locals(), "y")

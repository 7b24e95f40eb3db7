"""Gaussian process regression as a scikit-learn estimator."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from gplvm import _core
from gplvm._estimator import _in_our_names, _library_options, _progress_bar, _reporter
from gplvm._exchange import open_context
from gplvm._table import as_values, read_matrix

Floats = NDArray[np.float64]
Seed = int | np.random.RandomState | None

_STARTING_LISTS = ("lengthscale", "variance", "shape", "noise_variance")
_NOT_OPTIONS = (*_STARTING_LISTS, "inducing", "optimize", "verbose")


class _Fit:
    """A fit, which is factorised on first use. The factors are large, and are not pickled."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._lock = threading.Lock()  # A context serves one thread at a time.
        self._regressors: dict[tuple[str, int], _core.Regressor] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Fit, (self._model,)

    @contextmanager
    def on(self, device: str, threads: int) -> Iterator[_core.Regressor]:
        with self._lock:
            if (device, threads) not in self._regressors:
                regressor = _core.Regressor(open_context(device, threads), self._model)
                self._regressors = {(device, threads): regressor}
            yield self._regressors[device, threads]


@dataclass(repr=False, eq=False)
class GPRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Gaussian process regression, exact or with inducing inputs.

    The outputs are centred and scaled inside the model, and share one kernel. The kernel's
    variances and the noise variance are in those scaled units.

    Parameters
    ----------
    kernel : str
        A form such as "rbf" or "matern52(1-3) * periodic(4) + linear".
    method : {"auto", "exact", "collapsed", "svi"}
        "auto" is exact up to 5,000 rows, under the Gaussian likelihood and with certain inputs.
    n_inducing : int
        Inducing inputs of the sparse methods.
    lengthscale, variance, shape, noise_variance : float, sequence of float or None
        Starting values. One value serves for all, and None chooses from the data.
    inducing : array of shape (n_inducing, n_features) or None
        Starting inducing inputs. Giving them selects a sparse method, and sets their number.
    optimize : bool
        False keeps the starting values.
    scale_per_column : bool
        Whether each output has its own scale. Counts and bits are never scaled.
    likelihood, batch_size, max_iter, tol, device, n_threads, random_state, verbose
        As for `GPLVM`.

    Attributes
    ----------
    kernel_ : dict
        The form, and the fitted lengthscale, variance and shape.
    noise_variance_, offset_, scale_, relevance_ : ndarray
    objective_ : float
        The log marginal likelihood, or a sparse method's bound on it, in the units of y.
    n_iter_, stop_reason_, method_, device_
        How the fit went.
    """

    kernel: str = "rbf"
    _: KW_ONLY
    method: str = "auto"
    n_inducing: int = 50
    likelihood: str = "gaussian"
    lengthscale: ArrayLike | None = None
    variance: ArrayLike | None = None
    shape: ArrayLike | None = None
    noise_variance: ArrayLike | None = None
    inducing: ArrayLike | None = None
    optimize: bool = True
    scale_per_column: bool = True
    batch_size: int | None = None
    max_iter: int | None = None
    tol: float = 1e-4
    device: str = "auto"
    n_threads: int | None = None
    random_state: Seed = 0
    verbose: bool | None = None

    def fit(self, X: Any, y: Any, *, input_variance: ArrayLike | None = None) -> "GPRegressor":
        """Fits y, which has one or several columns. `input_variance` has X's shape.

        Ctrl-C raises KeyboardInterrupt, and leaves the estimator fitted as far as it got.
        """
        self.__dict__.pop("_fit", None)  # A failure must not pair the old fit with new columns.
        X, y = validate_data(
            self,
            X,
            y,
            dtype=np.float64,
            order="C",
            multi_output=True,
            y_numeric=True,
            ensure_min_samples=2,
        )
        self._flat = y.ndim == 1
        outputs = read_matrix("y", y.reshape(len(X), -1), (len(X), y.size // len(X)))
        values = {f.name: getattr(self, f.name) for f in fields(GPRegressor)}
        start = {name: as_values(name, values[name]) for name in _STARTING_LISTS}
        start["inducing"] = None
        if self.inducing is not None:
            start["inducing"] = read_matrix("inducing", self.inducing, (None, X.shape[1]))
            values["n_inducing"] = len(start["inducing"])
        with _in_our_names(), _progress_bar(self.verbose, "fit", "step") as bar:
            model, summary, interruption = _core.fit_regression(
                _as_latents(X, input_variance),
                _core.Data.dense(outputs, None),
                _library_options(values, _NOT_OPTIONS),
                start,
                not self.optimize,
                _reporter(bar),
            )
        self._fit = _Fit(model)
        for name, value in summary.items():
            setattr(self, f"{name}_", value)
        if interruption is not None:
            raise interruption
        return self

    def predict(
        self,
        X: Any,
        return_std: bool = False,
        return_cov: bool = False,
        *,
        noise: bool = True,
        input_variance: ArrayLike | None = None,
    ) -> Any:
        """The means, and perhaps the deviations or the covariance, shaped as scikit-learn's are.

        With `noise` they are of new observations, and otherwise of the function. A covariance
        needs the exact method, and `input_variance` a sparse one.
        """
        if return_std and return_cov:
            raise ValueError("return_std and return_cov cannot both be set")
        X = self._read(X)
        points = _as_latents(X, input_variance)
        with self._open() as regressor:
            if return_std:
                mean, variance = regressor.predict(points, bool(noise))
                return self._like_y(mean), self._like_y(np.sqrt(variance))
            mean = self._like_y(regressor.mean(points))
            if not return_cov:
                return mean
            covariance = regressor.covariance(X, bool(noise))
        return mean, self._like_y(covariance[..., None] * self.scale_**2)

    def sample_y(
        self, X: Any, n_samples: int = 1, random_state: Seed = 0, *, noise: bool = False
    ) -> Any:
        """Joint draws from the exact posterior: (points, samples) or (points, outputs, samples)."""
        X = self._read(X)
        with self._open() as regressor:
            draws = regressor.sample(X, n_samples, _seed(random_state), bool(noise))
        return draws if self._flat else draws.reshape(len(X), -1, n_samples)

    def sample_prior(self, X: Any, n_samples: int = 1, random_state: Seed = 0) -> Floats:
        """(points, samples): functions with mean zero, under the fitted or else the given kernel.

        Before a fit, a parameter that is None is as it would be for inputs of unit scale.
        """
        X = read_matrix("X", X, (None, np.shape(X)[-1]))
        given = {name: as_values(name, getattr(self, name)) for name in _STARTING_LISTS}
        kernel = getattr(self, "kernel_", given | {"form": str(self.kernel)})
        context = open_context(self._device(), self.n_threads or 0)
        return _core.sample_prior(context, kernel, X, n_samples, _seed(random_state))

    def log_marginal_likelihood(self, eval_gradient: bool = False) -> Any:
        """`objective_`, and perhaps an exact fit's gradient.

        That is by the logarithms of the lengthscales, variances, shapes and the noise variance.
        """
        check_is_fitted(self)
        if not eval_gradient:
            return self.objective_
        with self._open() as regressor:
            return self.objective_, regressor.gradient()

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def _read(self, X: Any) -> Any:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=np.float64, order="C")
        return np.require(X, requirements="A")

    def _device(self) -> str:
        """Left to choose, it stays where the fit ran, if that is still there."""
        if self.device != "auto":
            return str(self.device)
        fitted_on = str(getattr(self, "device_", "cpu"))
        return fitted_on if fitted_on == "cpu" or _core.cuda_devices() else "cpu"

    def _open(self) -> Any:
        return self._fit.on(self._device(), self.n_threads or 0)

    def _like_y(self, values: Floats) -> Floats:
        return values[..., 0] if self._flat else values


def _as_latents(X: Floats, variance: ArrayLike | None) -> _core.Latents:
    spread = None if variance is None else read_matrix("input_variance", variance, X.shape)
    return _core.Latents(np.require(X, requirements="A"), spread)


def _seed(random_state: Seed) -> int:
    return int(check_random_state(random_state).randint(2**32))

"""PCA, probabilistic PCA and kernel PCA as scikit-learn estimators."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from gplvm import _core
from gplvm._exchange import open_context
from gplvm._table import as_values, read_matrix

Floats = NDArray[np.float64]
Self = TypeVar("Self", bound="_Linear")


class _Components(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    n_components: int | None
    device: str
    n_threads: int | None

    def _read(self, X: Any, training: bool, types: list[type]) -> Any:
        if not training:
            check_is_fitted(self)
        X = validate_data(
            self,
            X,
            reset=training,
            dtype=types,
            order="C",
            # Linear PCA finds a bad value without a pass of its own.
            ensure_all_finite=not isinstance(self, _Linear),
            ensure_min_samples=2 if training else 1,
        )
        return np.require(X, requirements="A")

    def _count(self, most: int) -> int:
        count = most if self.n_components is None else self.n_components
        if not isinstance(count, Integral) or not 1 <= count <= most:
            raise ValueError(f"n_components must be None or from 1 to {most}, not {count!r}")
        return int(count)

    def _open(self, rows: int, columns: int, kernel: bool = False) -> _core.Context:
        device = _core.device_for_pca(str(self.device), rows, columns, kernel)
        return open_context(device, self.n_threads or 0)


@dataclass(repr=False, eq=False)
class _Linear(_Components):
    n_components: int | None = None
    _: KW_ONLY
    device: str = "auto"
    n_threads: int | None = None

    def fit(self: Self, X: Any, y: object = None) -> Self:
        """Finds the components of X, which must have no holes. `y` is ignored."""
        X = self._read(X, True, [np.float64, np.float32, np.uint8])
        count = self._count(min(X.shape))
        self._fitted = _core.fit_pca(self._open(*X.shape), _core.Data.dense(X, None), count)
        self.mean_ = self._fitted["mean"]
        self.components_ = self._fitted["components"]
        self.n_components_ = self._n_features_out = count
        self._describe(len(X))
        return self

    def _describe(self, rows: int) -> None:
        raise NotImplementedError

    def _arguments(self, X: Any) -> tuple[_core.Context, dict[str, Any], _core.Data]:
        X = self._read(X, False, [np.float64, np.float32, np.uint8])
        return self._open(len(X), self.n_components_), self._fitted, _core.Data.dense(X, None)

    def _latents(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return read_matrix("X", X, (None, self.n_components_))


class PCA(_Linear):
    """Principal component analysis, by the code that starts a GPLVM.

    Parameters
    ----------
    n_components : int or None
        None keeps all.
    device, n_threads
        As for `GPLVM`.

    Attributes
    ----------
    mean_, components_, explained_variance_, explained_variance_ratio_, n_components_
        As in scikit-learn, with the same signs.
    """

    def _describe(self, rows: int) -> None:
        variances, total = self._fitted["variances"], self._fitted["total_variance"]
        self.explained_variance_ = variances * rows / (rows - 1)
        self.explained_variance_ratio_ = variances / (total or 1)

    def transform(self, X: Any) -> Floats:
        """The scores of rows, which may be new."""
        return _core.pca_transform(*self._arguments(X))

    def inverse_transform(self, X: ArrayLike) -> Any:
        """The rows that scores stand for."""
        return self._latents(X) @ self.components_ + self.mean_


class PPCA(_Linear):
    """Probabilistic PCA: a row is `mean_ + x @ loadings_` plus noise, with x standard normal.

    The parameters are those of `PCA`, and the fit is the maximum of the likelihood.

    Attributes
    ----------
    mean_, components_, n_components_
        As for `PCA`.
    loadings_ : ndarray of shape (n_components, n_features)
    noise_variance_ : float
    """

    def _describe(self, rows: int) -> None:
        self.loadings_ = self._fitted["loadings"]
        self.noise_variance_ = self._fitted["noise_variance"]

    def transform(self, X: Any, *, return_variance: bool = False) -> Any:
        """The posterior means of rows' latents, and perhaps the variances, which all rows share."""
        mean, variance, _ = _core.ppca_posterior(*self._arguments(X))
        return (mean, np.tile(variance, (len(mean), 1))) if return_variance else mean

    def inverse_transform(self, X: ArrayLike) -> Any:
        """The rows that latents stand for."""
        return self._latents(X) @ self.loadings_ + self.mean_

    def score_samples(self, X: Any) -> Floats:
        """The log likelihood of each row."""
        return _core.ppca_posterior(*self._arguments(X))[2]

    def score(self, X: Any, y: object = None) -> float:
        """The mean log likelihood of a row."""
        return float(self.score_samples(X).mean())


@dataclass(repr=False, eq=False)
class KernelPCA(_Components):
    """PCA in the feature space of a kernel.

    Parameters
    ----------
    n_components : int or None
        None keeps one per training row.
    kernel : str
        A form such as "rbf" or "matern32(1-3) + linear".
    lengthscale, variance, shape : float, sequence of float or None
        The kernel's parameters. One value serves for all. The lengthscale defaults to the root of
        the rows' total variance; scikit-learn's `gamma` is 1 / (2 lengthscale**2).
    device, n_threads
        As for `GPLVM`.

    Attributes
    ----------
    eigenvalues_, eigenvectors_, X_fit_
        As in scikit-learn, with the same signs.
    kernel_ : dict
        The form and the parameters that were used.
    """

    n_components: int | None = 2
    kernel: str = "rbf"
    _: KW_ONLY
    lengthscale: ArrayLike | None = None
    variance: ArrayLike | None = None
    shape: ArrayLike | None = None
    device: str = "auto"
    n_threads: int | None = None

    def fit(self, X: Any, y: object = None) -> "KernelPCA":
        """Finds the components of X, which must have no holes. `y` is ignored."""
        X = self._read(X, True, [np.float64])
        self._n_features_out = self._count(len(X))
        kernel = {"form": str(self.kernel)} | {
            name: as_values(name, getattr(self, name))
            for name in ("lengthscale", "variance", "shape")
        }
        self._fitted = _core.fit_kernel_pca(
            self._open(len(X), X.shape[1], kernel=True), X, self._n_features_out, kernel
        )
        self.kernel_ = self._fitted["kernel"]
        self.eigenvalues_ = self._fitted["eigenvalues"]
        self.eigenvectors_ = self._fitted["eigenvectors"].T
        self.X_fit_ = self._fitted["inputs"]
        return self

    def fit_transform(self, X: Any, y: object = None) -> Any:
        """Fits, and gives the training rows' scores."""
        return self.fit(X)._fitted["scores"].copy()

    def transform(self, X: Any) -> Floats:
        """The scores of rows, which may be new."""
        X = self._read(X, False, [np.float64])
        context = self._open(int(np.sqrt(len(X) * len(self.X_fit_))), X.shape[1], kernel=True)
        return _core.kernel_pca_transform(context, self._fitted, X)

"""The scikit-learn estimator."""

import copyreg
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields, replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state
from tqdm.auto import tqdm

from gplvm import _core
from gplvm._exchange import open_context
from gplvm._table import Absent, Table, read_matrix, read_named, read_table

Floats = NDArray[np.float64]
Facts = Mapping[str, ArrayLike] | None

# Every other parameter is the library's option of the same name; see src/by_name.cpp.
_OPTION_NAMES = {
    "n_components": "latent_dim",
    "n_inducing": "inducing",
    "max_iter": "max_steps",
    "tol": "tolerance",
    "n_threads": "threads",
    "random_state": "seed",
}
_NOT_OPTIONS = ("sparse_absent", "verbose", "start")
_CHOSEN_IF_NONE = ("batch_size", "max_iter", "n_threads", "checkpoint")

# Rows without times are independent, so transform takes them in blocks, and Ctrl-C can stop it.
_ROWS_PER_BLOCK = 8192


@dataclass(repr=False, eq=False)
class GPLVM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A Gaussian process latent variable model.

    X may be an array of any order or numeric type, a pandas frame or a SciPy sparse matrix. NaN
    marks a missing entry. The columns are centred and scaled inside the model.

    Methods that take rows also take `facts` about them, a mapping with any of "covariates",
    "covariate_variance", "prior_mean", "prior_variance", "offset", "exposure", "time" and
    "sequence". Wherever latents are given or returned, the covariates follow them.

    Parameters
    ----------
    n_components : int
        Latent dimensions. Those that the data do not need get a relevance near zero.
    n_inducing : int
        Inducing inputs.
    latent : {"point", "map", "bayesian", "full", "encoder"}
    kernel : str
        A sum of products, such as "rbf(1-2) * periodic(3) + linear".
    likelihood : {"gaussian", "bernoulli", "poisson", "negative-binomial", "student-t"}
    method : {"auto", "collapsed", "svi", "exact"}
        L-BFGS on all rows, or steps on minibatches. "exact" has no inducing inputs, and needs
        the latent "point" or "map".
    batch_size : int or None
        Rows per step. Setting it selects "svi".
    max_iter : int or None
        The most steps to take. None chooses.
    device : {"auto", "cpu", "cuda", "cuda:N"}
        "auto" takes a GPU when there is one and the work repays starting it.
    random_state : int, RandomState or None
        One seed gives the same bits on one device and thread count.
    tol : float
        Stop once a window of steps gains fewer nats per entry. 0 runs to `max_iter`.
    covariance : {"auto", "full", "shared-basis"}
        The form of each column's inducing covariance when the data have holes.
    noise_per_column, scale_per_column : bool
        Whether each column has its own noise variance, and its own scale.
    degrees_of_freedom : float
        For "student-t".
    windows : bool
        Whether the inducing variables of an "rbf" kernel have Gaussian windows.
    row_offsets : bool
        Whether to learn an offset for each row.
    encoder_width : int
    time_scale : float
        Of the prior over time. 0 takes it from the data.
    start : mapping or None
        Starting values for any of "latent_mean", "inducing", "lengthscale", "variance", "shape",
        "noise_variance" and "offset". Variances are those of the scaled data.
    frozen : collection of {"latents", "inducing", "kernel", "noise"}
        What keeps its starting value.
    sparse_absent : {"missing", "zero"} or None
        What an entry that a sparse matrix lacks means. Sparse input is refused until you say.
    n_threads : int or None
        CPU threads. None takes OpenMP's number.
    pilot : bool
        Whether "svi" on a large table may start from a fit of a sample of its rows.
    checkpoint : path or None
        A file in which the fit saves its state, every `checkpoint_seconds` and on Ctrl-C. It is
        removed when the fit finishes.
    checkpoint_seconds : float
    resume : bool
        Whether to carry on from that file, if it exists. Otherwise an existing one is refused.
    verbose : bool or None
        Whether to show progress. None shows it on a terminal and in a notebook.

    Attributes
    ----------
    embedding_, embedding_variance_ : ndarray of shape (n_samples, n_components)
        The training rows' posteriors.
    embedding_covariance_ : ndarray or None
        Their full covariances, if they have any: lower triangles, row by row.
    row_offset_ : ndarray of shape (n_samples, 2), or None
        Each row's offset, and its variance.
    relevance_ : ndarray of shape (n_components,)
        The inverse lengthscales.
    inducing_ : ndarray of shape (n_inducing, n_components)
    noise_variance_ : ndarray of shape (1,) or (n_features,)
        In the data's own units. Empty if the likelihood has no noise.
    elbo_ : float
        The bound, in total nats and the data's own units.
    elbo_trace_ : ndarray
        The bound as the fit went on.
    row_labels_ : dict of str to list of str
        The label columns of a model that the command line fitted.
    n_iter_, stop_reason_, method_, device_
        How the fit went. A loaded model does not have them.
    """

    n_components: int = 10
    n_inducing: int = 50
    latent: str = "bayesian"
    kernel: str = "rbf"
    likelihood: str = "gaussian"
    method: str = "auto"
    batch_size: int | None = None
    max_iter: int | None = None
    device: str = "auto"
    random_state: int | np.random.RandomState | None = 0
    _: KW_ONLY
    tol: float = 1e-4
    covariance: str = "auto"
    noise_per_column: bool = False
    scale_per_column: bool = False
    degrees_of_freedom: float = 4
    windows: bool = False
    row_offsets: bool = False
    encoder_width: int = 64
    time_scale: float = 0
    start: Mapping[str, ArrayLike] | None = None
    frozen: Collection[str] = ()
    sparse_absent: Absent = None
    n_threads: int | None = None
    pilot: bool = True
    checkpoint: str | PathLike[str] | None = None
    checkpoint_seconds: float = 300
    resume: bool = False
    verbose: bool | None = None

    def fit(
        self, X: Any, y: object = None, *, weights: ArrayLike | None = None, facts: Facts = None
    ) -> "GPLVM":
        """Fits the model to X. `y` is ignored.

        `weights` has X's shape. An entry's noise variance is inversely proportional to its weight,
        and zero means missing. Ctrl-C raises KeyboardInterrupt, and leaves the estimator fitted as
        far as it got.
        """
        if self.__sklearn_is_fitted__():
            del self._model  # A failure must not pair the old model with new columns.
        table = read_table(self, X, weights, self.sparse_absent, training=True)
        table = replace(table, facts=read_named("facts", facts, len(table)))
        start = read_named("start", self.start)
        values = {f.name: getattr(self, f.name) for f in fields(GPLVM)}
        options = _library_options(values, _NOT_OPTIONS)
        with _in_our_names(), _progress_bar(self.verbose, "fit", "step") as bar:
            model, summary, interruption = _core.fit(table.native(), options, start, _reporter(bar))
        model.column_names = list(getattr(self, "feature_names_in_", []))
        self._adopt(model)
        for name, value in summary.items():
            setattr(self, f"{name}_", value)
        if interruption is not None:
            raise interruption
        if self.checkpoint:
            Path(self.checkpoint).unlink(missing_ok=True)
        return self

    def fit_transform(
        self, X: Any, y: object = None, *, weights: ArrayLike | None = None, facts: Facts = None
    ) -> Any:
        """Fits, then transforms X as it would new rows. `embedding_` has the fit's own latents."""
        return self.fit(X, weights=weights, facts=facts).transform(X, weights=weights, facts=facts)

    def transform(
        self,
        X: Any,
        *,
        weights: ArrayLike | None = None,
        facts: Facts = None,
        return_variance: bool = False,
    ) -> Any:
        """The latent means of rows, which may be new and have holes, and perhaps the variances."""
        table = self._read(X, weights, facts)
        latents = self._find_latents(self._open(len(table), table.entries, True), table)
        return (latents[0], latents[1]) if return_variance else latents[0]

    def inverse_transform(
        self, X: ArrayLike, *, variance: ArrayLike | None = None, return_variance: bool = False
    ) -> Any:
        """The rows that latents stand for. X holds points, or means if `variance` is given.

        Here and below, a predictive variance includes the noise.
        """
        check_is_fitted(self)
        mean = read_matrix("X", X, (None, self._n_features_out))
        spread = None if variance is None else read_matrix("variance", variance, mean.shape)
        context = self._open(len(mean), len(mean) * self.n_features_in_)
        rows = self._model.decode(context, _core.Latents(mean, spread), bool(return_variance))
        return rows if return_variance else rows[0]

    def impute(
        self,
        X: Any,
        *,
        weights: ArrayLike | None = None,
        facts: Facts = None,
        training_rows: bool = False,
        return_variance: bool = False,
    ) -> Any:
        """X as a dense array with its holes filled. Observed entries keep their values.

        With `training_rows`, X holds entries of the rows that were fitted, whose latents are known.
        """
        table = self._read(X, weights, facts)
        context = self._open(len(table), len(table) * self.n_features_in_, not training_rows)
        latents = self._latents_of(context, table, training_rows)
        filled = self._model.impute(context, latents, table.native(), bool(return_variance))
        return filled if return_variance else filled[0]

    def predict_entries(
        self, rows: ArrayLike, columns: ArrayLike, *, return_variance: bool = False
    ) -> Any:
        """Chosen entries of the training rows, such as ratings, without forming the whole table."""
        check_is_fitted(self)
        rows = _read_indices("rows", rows, len(self.embedding_))
        columns = _read_indices("columns", columns, self.n_features_in_)
        if len(rows) != len(columns):
            raise ValueError(f"rows has {len(rows)} values, but columns has {len(columns)}")
        mean, variance = self._model.predict(
            self._open(min(len(rows), len(self.embedding_)), len(rows)),
            self._training_latents(),
            np.column_stack([rows, columns]),
        )
        return (mean[:, 0], variance[:, 0]) if return_variance else mean[:, 0]

    def score(
        self,
        X: Any,
        y: object = None,
        *,
        weights: ArrayLike | None = None,
        facts: Facts = None,
        training_rows: bool = False,
    ) -> float:
        """The mean log predictive density of a row's observed entries. Higher is better.

        Each row's latent is found from X itself, so this measures reconstruction. With
        `training_rows`, X holds further entries of the fitted rows, which makes it a held-out test.
        """
        table = self._read(X, weights, facts)
        context = self._open(len(table), table.entries, not training_rows)
        latents = self._latents_of(context, table, training_rows)
        return -self._model.nlpd_per_row(context, latents, table.native())

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the .npz model file that the command line and the C and C++ interfaces read."""
        check_is_fitted(self)
        self._model.save(path)

    @classmethod
    def load(cls, path: str | PathLike[str], **parameters: Any) -> "GPLVM":
        """Reads a model file. `parameters` are the estimator's, such as `device`."""
        model = _core.Model.load(path)
        estimator = cls(**model.choices | parameters)
        estimator.n_features_in_ = len(model.array("offset"))
        if model.column_names:
            estimator.feature_names_in_ = np.array(model.column_names, dtype=object)
        estimator._adopt(model)
        return estimator

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self.sparse_absent is not None
        return tags

    def _adopt(self, model: _core.Model) -> None:
        self._model = model
        self.row_labels_ = model.labels
        self.embedding_ = model.array("latent_mean")
        self.embedding_variance_ = model.array("latent_variance")
        self.embedding_covariance_ = _unless_empty(model.array("latent_covariance"))
        self.row_offset_ = _unless_empty(model.array("row_offset"))
        self.relevance_ = model.array("relevance")
        self.inducing_ = model.array("inducing")
        self.noise_variance_ = model.array("noise_in_data_units")
        self.elbo_ = float(model.array("elbo"))
        self.elbo_trace_ = model.array("elbo_trace")
        self._n_features_out = self.embedding_.shape[1]

    def _read(self, X: Any, weights: ArrayLike | None, facts: Facts) -> Table:
        check_is_fitted(self)
        table = read_table(self, X, weights, self.sparse_absent, training=False)
        return replace(table, facts=read_named("facts", facts, len(table)))

    def _open(self, rows: int, entries: int, transforms: bool = False) -> _core.Context:
        with _in_our_names():
            device = self._model.device_for(str(self.device), rows, entries, transforms)
            return open_context(device, self.n_threads or 0)

    def _find_latents(self, context: _core.Context, table: Table) -> list[Any]:
        """The arguments of Latents."""
        blocks = []
        size = len(table) if "time" in table.facts else _ROWS_PER_BLOCK
        with _progress_bar(self.verbose, "transform", "row", len(table)) as bar:
            for first in range(0, len(table), size):
                block = table[first : first + size]
                blocks.append(self._model.transform(context, block.native()))
                bar.update(len(block))
        return [_unless_empty(np.vstack(parts)) for parts in zip(*blocks, strict=True)]

    def _training_latents(self) -> _core.Latents:
        return _core.Latents(
            self.embedding_, self.embedding_variance_, self.embedding_covariance_, self.row_offset_
        )

    def _latents_of(self, context: _core.Context, table: Table, known: bool) -> _core.Latents:
        if not known:
            return _core.Latents(*self._find_latents(context, table))
        if len(table) != len(self.embedding_):
            raise ValueError(
                f"X has {len(table)} rows, but training_rows needs the fit's {len(self.embedding_)}"
            )
        return self._training_latents()


def _library_options(parameters: dict[str, Any], not_options: tuple[str, ...]) -> dict[str, str]:
    """The parameters as text, which the library parses and checks."""
    values = {name: value for name, value in parameters.items() if name not in not_options}
    for name in _CHOSEN_IF_NONE:
        if values.get(name) is None:
            values.pop(name, None)
        elif values[name] == 0:  # The library's way to say None.
            raise ValueError(f"{name} must be positive or None, not 0")
    if values["random_state"] is None or isinstance(values["random_state"], np.random.RandomState):
        values["random_state"] = check_random_state(values["random_state"]).randint(2**32)
    return {_OPTION_NAMES.get(name, name): _as_text(value) for name, value in values.items()}


def _progress_bar(verbose: bool | None, title: str, unit: str, total: int | None = None) -> Any:
    return tqdm(
        desc=title,
        unit=unit,
        total=total,
        disable=None if verbose is None else not verbose,
        delay=0 if verbose else 1,
        leave=bool(verbose),
    )


def _reporter(bar: Any) -> Callable[[int, int, float], None]:
    def report(step: int, max_steps: int, elbo: float) -> None:
        bar.total = max_steps
        bar.set_postfix_str(f"bound {elbo:.1f}", refresh=False)
        bar.update(step - bar.n)

    return report


def _unless_empty(values: Floats) -> Floats | None:
    return values if values.size else None


def _as_text(value: object) -> str:
    if isinstance(value, tuple | list | set):
        return ",".join(sorted(map(str, value)))
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


def _read_indices(name: str, values: ArrayLike, count: int) -> NDArray[np.int64]:
    indices = np.asarray(values)
    if indices.ndim != 1 or (indices.size and not issubclass(indices.dtype.type, Integral)):
        raise TypeError(f"{name} must be a sequence of whole numbers")
    if indices.size and not (indices.min() >= 0 and indices.max() < count):
        raise ValueError(f"{name} must be from 0 to {count - 1}")
    return indices.astype(np.int64)


@contextmanager
def _in_our_names() -> Iterator[None]:
    """Replaces the library's name for an argument, which opens a message, with ours."""
    ours = {option: name for name, option in _OPTION_NAMES.items()} | {"data": "X"}
    try:
        yield
    except ValueError as error:
        raise ValueError(re.sub(r"^\w+", lambda m: ours.get(m[0], m[0]), str(error))) from None


# A pickle holds the model file, so it needs no code of its own when the model gains a member.


def _model_from_bytes(content: bytes) -> _core.Model:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        path.write_bytes(content)
        return _core.Model.load(path)


def _reduce_model(model: _core.Model) -> tuple[Any, tuple[bytes]]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.npz")
        model.save(path)
        return _model_from_bytes, (path.read_bytes(),)


copyreg.pickle(_core.Model, _reduce_model)

"""A user's table in the layout that the library reads."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_array, validate_data

from gplvm import _core

Absent: TypeAlias = Literal["missing", "zero"] | None


@dataclass(frozen=True)
class Table:
    """A row-major array with its weights, or sorted compressed rows."""

    values: Any
    weights: Any = None
    absent_is_zero: bool = False
    facts: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def __getitem__(self, rows: slice) -> "Table":
        weights = None if self.weights is None else self.weights[rows]
        facts = {name: values[rows] for name, values in self.facts.items()}
        return Table(self.values[rows], weights, self.absent_is_zero, facts)

    @property
    def entries(self) -> int:
        """How many the library will read."""
        return int(np.prod(self.values.shape) if self.absent_is_zero else self.values.size)

    def native(self) -> _core.Data:
        """A view for the library."""
        data = self._native_values()
        for name, values in self.facts.items():
            data.set_fact(name, values)
        return data

    def _native_values(self) -> _core.Data:
        values = self.values
        if not scipy.sparse.issparse(values):
            return _core.Data.dense(values, self.weights)
        return _core.Data.sparse(
            values.shape[1], values.indptr, values.indices, values.data, self.absent_is_zero
        )


def read_table(estimator: Any, X: Any, weights: Any, absent: Absent, training: bool) -> Table:
    """Checks X, and records or checks its columns on the estimator."""
    if absent not in ("missing", "zero", None):
        raise ValueError(f"sparse_absent must be 'missing', 'zero' or None, not {absent!r}")
    if np.ma.isMaskedArray(X):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
    with _blamed_on("X"):
        X = validate_data(
            estimator,
            X,
            reset=training,
            accept_sparse="csr",
            dtype=[np.float64, np.float32, np.uint8],
            order="C",
            # Under a weight of zero, any value will do.
            ensure_all_finite="allow-nan" if weights is None else False,
            ensure_min_samples=2 if training else 1,
        )
    if scipy.sparse.issparse(X):
        if absent is None:
            raise TypeError(
                "X is sparse, so say what its absent entries are: sparse_absent='missing', as "
                "for ratings, or sparse_absent='zero', as for counts"
            )
        if weights is not None:
            raise ValueError("weights are for dense data only, and X is sparse")
        return Table(_canonical(X), absent_is_zero=absent == "zero")
    if weights is not None:
        weights = read_matrix("weights", weights, X.shape)
    return Table(np.require(X, requirements="A"), weights)


def read_matrix(name: str, values: Any, shape: tuple[int | None, int]) -> Any:
    """A finite row-major float64 matrix. None in the shape allows any number of rows."""
    with _blamed_on(name):
        matrix = check_array(values, dtype=np.float64, order="C")
    wanted = (len(matrix) if shape[0] is None else shape[0], shape[1])
    if matrix.shape != wanted:
        raise ValueError(f"{name} must have shape {wanted}, not {matrix.shape}")
    return np.require(matrix, requirements="A")


def read_named(
    title: str, arrays: Mapping[str, Any] | None, rows: int | None = None
) -> dict[str, Any]:
    """Each array as a matrix, and a vector as one column. A sequence may be named by any values."""
    with _blamed_on(title):
        given = dict(arrays or {})
    matrices = {}
    for name, values in given.items():
        with _blamed_on(name):
            if name == "sequence":
                values = np.unique(values, return_inverse=True)[1]
            matrix = np.atleast_1d(np.asarray(values, dtype=np.float64))
            matrices[name] = np.require(matrix.reshape(len(matrix), -1), requirements=["C", "A"])
        if rows not in (None, len(matrix)):
            raise ValueError(f"{name} has {len(matrix)} rows, but X has {rows}")
    return matrices


def as_values(name: str, values: Any) -> Any:
    """A number or a sequence of them as a vector, which is empty for None."""
    with _blamed_on(name):
        return np.array([] if values is None else values, dtype=np.float64).ravel()


@contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} cannot be used: {error}") from None


def _canonical(rows: Any) -> Any:
    if rows.shape[1] > np.iinfo(np.int32).max:
        raise ValueError(f"X has {rows.shape[1]} columns, which is more than 32 bits can number")
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows

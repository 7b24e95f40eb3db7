"""The command line's reader of tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from gplvm import _core

if TYPE_CHECKING:
    from gplvm._estimator import GPLVM

Columns: TypeAlias = str | int | Iterable[str | int]


@dataclass(frozen=True, eq=False)
class Table:
    """What `read_table` found in a file.

    Attributes
    ----------
    values : ndarray or scipy.sparse.csr_array
        One row per observation, with NaN where a value is missing. An ndarray is read-only.
    column_names : list of str
        Empty if the file has none.
    labels : dict of str to list of str
        The columns that are not data. A name that repeats gets a trailing underscore.
    absent : {"missing", "zero"} or None
        What a sparse matrix leaves out, for the estimator's `sparse_absent`.
    """

    values: Any
    column_names: list[str]
    labels: dict[str, list[str]]
    absent: Literal["missing", "zero"] | None


def read_table(
    path: str | PathLike[str],
    *,
    columns: Columns = (),
    drop: Columns = (),
    labels: Columns = (),
    triples: Columns = (),
    delimiter: str | None = None,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    empty_rows: Literal["skip", "keep"] | None = None,
    ignore_lines: Iterable[int] = (),
    absent: Literal["missing", "zero"] | None = None,
    transpose: bool = False,
    model: "GPLVM | None" = None,
    skip_unknown: bool = False,
) -> Table:
    """Reads CSV, TSV, triples, .npy, Matrix Market or a 10x folder, as `gplvm fit` does.

    Each argument is the flag of the same name in docs/files.md, so columns and lines count from 1.
    With a fitted `model`, the columns are matched to its own and come in its order. A file that is
    faulty or ambiguous raises FileError. A .npy file is mapped, so leave it as it is meanwhile.
    """
    if model is not None and not model.__sklearn_is_fitted__():
        raise ValueError("model must be fitted")
    parts = _core.read_table(
        path,
        columns=_as_list(columns),
        drop=_as_list(drop),
        labels=_as_list(labels),
        triples=_as_list(triples),
        delimiter=delimiter,
        header=header,
        decimal=decimal,
        keep_empty_rows=_is_second("empty_rows", empty_rows, "skip", "keep"),
        ignore_lines=[(line, line) for line in ignore_lines],
        absent_is_zero=_is_second("absent", absent, "missing", "zero"),
        transpose=transpose,
        model=None if model is None else model._model,
        skip_unknown=skip_unknown,
    )
    values = parts["values"]
    if parts["absent"] is not None:
        import scipy.sparse  # Slow to import, and dense tables do without it.

        values = scipy.sparse.csr_array(values, shape=parts["shape"], copy=True)
    by_name: dict[str, list[str]] = {}
    for name, texts in parts["labels"]:
        while name in by_name:
            name += "_"
        by_name[name] = texts
    return Table(values, parts["column_names"], by_name, parts["absent"])


def _as_list(columns: Columns) -> list[str]:
    return [str(columns)] if isinstance(columns, str | int) else [str(item) for item in columns]


def _is_second(name: str, value: str | None, first: str, second: str) -> bool | None:
    if value not in (first, second, None):
        raise ValueError(f"{name} must be {first!r}, {second!r} or None, not {value!r}")
    return None if value is None else value == second

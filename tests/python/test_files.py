"""gplvm.read_table, on files that NumPy, pandas and SciPy wrote."""

import gc
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import gplvm


@pytest.mark.parametrize("name", ["t.csv", "t.tsv.gz"])
@pytest.mark.parametrize("style", [{}, {"sep": "\t"}, {"sep": ";", "decimal": ","}])
def test_reads_what_pandas_writes(tmp_path: Path, waves: Any, name: str, style: Any) -> None:
    waves[3, 1] = np.nan
    pd.DataFrame(waves, columns=list("abcdef")).to_csv(tmp_path / name, **style)
    table = gplvm.read_table(tmp_path / name, drop="e:f", labels=[2])
    np.testing.assert_array_equal(table.values, waves[:, 1:4])
    assert table.column_names == ["b", "c", "d"]
    assert list(table.labels) == ["", "a"]
    assert table.labels[""][59] == "59"


@pytest.mark.parametrize("delimiter", [" ", ","])
def test_reads_what_savetxt_writes(tmp_path: Path, waves: Any, delimiter: str) -> None:
    np.savetxt(tmp_path / "t.txt", waves, delimiter=delimiter, header=delimiter.join("abcdef"))
    table = gplvm.read_table(tmp_path / "t.txt")
    np.testing.assert_array_equal(table.values, waves)
    assert table.column_names == list("abcdef")


@pytest.mark.parametrize("dtype", ["<f8", "<f4", "u1", ">f4", "f2", ">i2", "?", "g"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_reads_any_array(tmp_path: Path, dtype: str, order: Any) -> None:
    array = np.arange(12).reshape(3, 4).astype(dtype, order=order)
    np.save(tmp_path / "t.npy", array)
    values = gplvm.read_table(tmp_path / "t.npy", drop=1).values
    gc.collect()
    np.testing.assert_array_equal(values, array[:, 1:])
    assert not values.flags.writeable


def test_reads_what_scipy_writes(tmp_path: Path) -> None:
    counts = np.random.default_rng(0).poisson(0.5, size=(7, 5))
    scipy.io.mmwrite(tmp_path / "t.mtx", scipy.sparse.coo_array(counts))
    with pytest.raises(gplvm.FileError, match="--absent"):
        gplvm.read_table(tmp_path / "t.mtx")
    table = gplvm.read_table(tmp_path / "t.mtx", absent="zero", transpose=True)
    np.testing.assert_array_equal(table.values.toarray(), counts.T)
    assert table.absent == "zero"


def test_options_settle_a_doubtful_file(tmp_path: Path) -> None:
    (tmp_path / "t.csv").write_text("1|2\nkg|m\n1,500|2\n|\n3|4\n")
    options: dict[str, Any] = {"delimiter": "|", "header": True, "decimal": ","}
    table = gplvm.read_table(tmp_path / "t.csv", ignore_lines=[2], empty_rows="keep", **options)
    np.testing.assert_array_equal(table.values, [[1.5, 2], [np.nan, np.nan], [3, 4]])
    for wrong in ({"delimiter": "ab"}, {"absent": "none"}, {"ignore_lines": [0]}):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            gplvm.read_table(tmp_path / "t.csv", **(options | wrong))


def test_columns_are_matched_to_a_model(tmp_path: Path, waves: Any) -> None:
    frame = pd.DataFrame(waves, columns=list("abcdef"))
    model = gplvm.GPLVM(2, 5, max_iter=2).fit(frame)
    frame[list("fedcba")].assign(more=1).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(gplvm.FileError, match='no column "more"'):
        gplvm.read_table(tmp_path / "t.csv", model=model)
    table = gplvm.read_table(tmp_path / "t.csv", model=model, skip_unknown=True)
    np.testing.assert_array_equal(table.values, waves)


def test_triples_can_be_fitted(tmp_path: Path, waves: Any) -> None:
    lines = [f"r{n},c{d},{waves[n, d]}" for n, d in np.ndindex(60, 6) if (n + d) % 3]
    (tmp_path / "t.csv").write_text("\n".join(["row,column,value", *lines]))
    table = gplvm.read_table(tmp_path / "t.csv", triples=["row", "column", "value"])
    assert (table.values.nnz, table.absent) == (240, "missing")
    model = gplvm.GPLVM(2, 5, max_iter=2, sparse_absent=table.absent).fit(table.values)
    assert model.embedding_.shape == (60, 2)

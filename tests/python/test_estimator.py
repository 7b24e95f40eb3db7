import os
import pickle
import signal
import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import gplvm
from gplvm import GPLVM, _estimator


def small(**parameters):
    return GPLVM(**{"n_components": 2, "n_inducing": 8, "max_iter": 60} | parameters)


def hide(table):
    return np.where(np.arange(table.size).reshape(table.shape) % 7 == 0, np.nan, table)


@parametrize_with_checks([small(max_iter=10, sparse_absent=a) for a in (None, "missing", "zero")])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_new_rows_with_holes_are_recovered(waves, device):
    model = small(device=device, max_iter=None).fit(waves[::2])
    assert model.device_.startswith(device)
    assert model.stop_reason_ == "converged"
    new = waves[1:-1:2]
    holed = hide(new)
    holes = np.isnan(holed)
    filled, variance = model.impute(holed, return_variance=True)
    assert_array_equal(filled[~holes], new[~holes])
    assert_array_equal(variance > 0, holes)
    assert_allclose(filled, new, atol=0.1)

    mean, spread = model.transform(holed, return_variance=True)
    decoded = model.inverse_transform(mean, variance=spread, return_variance=True)
    assert_array_equal(decoded[0][holes], filled[holes])
    densities = -(np.log(2 * np.pi * decoded[1]) + (holed - decoded[0]) ** 2 / decoded[1]) / 2
    assert_allclose(model.score(holed), np.nansum(densities, axis=1).mean())


def test_held_out_entries_of_the_training_rows(waves):
    holed = hide(waves)
    holes = np.isnan(holed)
    model = small(max_iter=200).fit(holed)
    mean, variance = model.predict_entries(*holes.nonzero(), return_variance=True)
    assert_allclose(mean, waves[holes], atol=0.1)
    assert_allclose(model.impute(holed, training_rows=True)[holes], mean)
    total = -(np.log(2 * np.pi * variance) + (waves[holes] - mean) ** 2 / variance).sum() / 2
    score = model.score(np.where(holes, waves, np.nan), training_rows=True)
    assert_allclose(score, total / holes.any(axis=1).sum())


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.ndarray.tolist, pd.DataFrame, lambda a: np.repeat(a, 2, 1)[:, ::2]]
    + [lambda a, t=t: a.astype(t) for t in (np.uint8, np.int16, np.float16, np.float32, ">f8")],
)
def test_any_order_or_type_gives_the_same_fit(form, waves):
    counts = np.round(50 * waves + 100)
    assert_array_equal(small().fit(form(counts)).embedding_, small().fit(counts).embedding_)


def test_every_way_to_mark_a_hole_agrees(waves):
    holed = hide(waves)
    holes = np.isnan(holed)
    wanted = small().fit(holed).embedding_
    for table in (pd.DataFrame(holed).astype("Float64"), np.ma.array(waves, mask=holes)):
        assert_array_equal(small().fit(table).embedding_, wanted)
    assert_array_equal(
        small().fit(np.where(holes, np.inf, waves), weights=~holes).embedding_, wanted
    )


@pytest.mark.parametrize("form", ["coo", "csc", "csr"])
@pytest.mark.parametrize(("absent", "filler"), [("missing", np.nan), ("zero", 0)])
def test_absent_entries_mean_what_the_user_says(form, absent, filler, waves):
    waves[0, 1] = 0  # A stored zero is an observation under either meaning.
    rows, columns = np.isfinite(hide(waves))[:, ::-1].nonzero()
    columns = 5 - columns
    sparse = scipy.sparse.coo_array((waves[rows, columns], (rows, columns))).asformat(form)
    dense = np.nan_to_num(hide(waves), nan=filler)
    with pytest.raises(TypeError, match="sparse_absent"):
        small().fit(sparse)
    model = small(sparse_absent=absent, max_iter=5).fit(sparse)
    assert_allclose(model.elbo_, small(max_iter=5).fit(dense).elbo_, rtol=1e-7)
    assert_allclose(model.impute(sparse), model.impute(dense), atol=1e-6)


def test_a_sparse_matrix_is_summed_and_sorted_but_not_changed():
    parts = [1.0, 2, 3, 4, 6], [2, 0, 2, 1, 0], [0, 3, 4, 5]
    untidy = scipy.sparse.csr_array(parts)
    model = small(sparse_absent="missing", max_iter=3).fit(untidy)
    assert_array_equal(model.impute(untidy)[0, ::2], [2, 4])
    assert_array_equal(untidy.indices, parts[1])


def test_blocks_of_rows_change_nothing(waves, monkeypatch):
    weights = np.random.default_rng(0).uniform(0.5, 2, waves.shape)
    model = small().fit(waves, weights=weights)
    wanted = model.transform(waves, weights=weights)
    monkeypatch.setattr(_estimator, "_ROWS_PER_BLOCK", 25)
    assert_allclose(model.transform(waves, weights=weights), wanted, atol=1e-7)


def test_pickles_and_files_keep_the_model_and_its_columns(waves, tmp_path):
    frame = pd.DataFrame(hide(waves), columns=list("abcdeé"))
    model = small().fit(frame)
    model.save(tmp_path / "model.npz")
    for other in (pickle.loads(pickle.dumps(model)), GPLVM.load(tmp_path / "model.npz")):
        assert (other.elbo_, other.n_components, other.n_inducing) == (model.elbo_, 2, 8)
        assert_array_equal(other.transform(frame), model.transform(frame))
        with pytest.raises(ValueError, match="feature names"):
            other.transform(frame.iloc[:, ::-1])
    assert list(model.set_output(transform="pandas").transform(frame)) == ["gplvm0", "gplvm1"]
    with pytest.raises(gplvm.FileError, match=r"absent\.npz"):
        GPLVM.load(tmp_path / "absent.npz")


def test_in_a_pipeline_under_a_search(waves):
    pipeline = make_pipeline(small(), LogisticRegression())
    order = np.random.default_rng(0).permutation(60)
    search = GridSearchCV(
        pipeline, {"gplvm__n_components": np.array([1, 2])}, cv=2, error_score="raise"
    )
    assert search.fit(hide(waves)[order], order < 30).best_score_ > 0.9


def test_seeds_and_options_reach_the_library(waves):
    def bound(**parameters):
        return small(**parameters).fit(waves).elbo_

    assert bound(random_state=3) == bound(random_state=3) != bound(random_state=4)
    assert bound(random_state=None) != bound(random_state=None)
    model = small(batch_size=20, noise_per_column=True, max_iter=50).fit(waves)
    assert (model.method_, model.n_iter_, model.noise_variance_.shape) == ("svi", 50, (6,))


@pytest.mark.parametrize(
    ("name", "value"),
    [(name, "x") for name in GPLVM().get_params() if name not in ("checkpoint", "verbose")]
    + [(name, v) for name in ("n_components", "n_inducing", "max_iter") for v in (0, -1, 1.5, 1e30)]
    + [("n_threads", -1), ("batch_size", -1), ("random_state", -1), ("tol", np.nan), ("tol", -1)],
)
def test_bad_parameters_are_refused_by_name(name, value, waves):
    with pytest.raises(ValueError, match=rf"^{name}\b"):
        small(**{name: value}).fit(waves)


def test_bad_arguments_are_refused_by_name(waves):
    with pytest.raises(gplvm.DeviceError, match="cuda:99"):
        small(device="cuda:99").fit(waves)
    model = small().fit(waves)
    for name, call in [
        ("X", lambda: small().fit(waves * np.nan)),
        ("X", lambda: small().fit(waves * np.inf)),
        ("X", lambda: small().fit([["a", "b"], ["c", "d"]])),
        ("X", lambda: small().fit(waves[0])),
        ("weights", lambda: small().fit(waves, weights=-np.ones_like(waves))),
        ("weights", lambda: small().fit(waves, weights=np.ones(60))),
        ("X", lambda: model.transform(waves[:, 1:])),
        ("X", lambda: model.inverse_transform(waves)),
        ("X", lambda: model.impute(waves[1:], training_rows=True)),
        ("variance", lambda: model.inverse_transform([[0, 0]], variance=[[-1, 1]])),
        ("rows", lambda: model.predict_entries([60], [0])),
        ("columns", lambda: model.predict_entries([0], [0.5])),
        ("columns", lambda: model.predict_entries([0], [0, 1])),
    ]:
        with pytest.raises((TypeError, ValueError), match=rf"\b{name}\b"):
            call()


def test_progress_is_shown_when_asked_for(waves, capsys):
    small().fit(waves)
    assert capsys.readouterr().err == ""
    small(verbose=True).fit(waves)
    assert "/60" in (shown := capsys.readouterr().err) and "bound" in shown


def test_another_thread_runs_during_a_fit_and_its_ctrl_c_stops_it(waves):
    model = small(batch_size=20, max_iter=10**7, tol=0)
    interrupter = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interrupter.start()
            model.fit(waves)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert model.stop_reason_ == "cancelled"
    assert_allclose(model.inverse_transform(model.embedding_), waves, atol=0.3)


def test_an_interrupted_fit_resumes_to_the_unbroken_model(waves, tmp_path):
    settings = {"batch_size": 20, "max_iter": 20_000, "tol": 0}
    path = tmp_path / "state"
    model = small(**settings, checkpoint=path, checkpoint_seconds=0.01)

    def interrupt_once_saved():
        while not path.exists():
            threading.Event().wait(0.001)
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Thread(target=interrupt_once_saved, daemon=True).start()
            model.fit(waves)
    finally:
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(OSError, match="resume from it"):
        model.fit(waves)
    with pytest.raises(OSError, match="this one has data"):
        model.set_params(resume=True).fit(waves[1:])
    assert np.array_equal(model.fit(waves).embedding_, small(**settings).fit(waves).embedding_)
    assert not path.exists()

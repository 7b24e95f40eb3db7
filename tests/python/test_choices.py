"""The model's choices and the facts about rows, through the estimator."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

from gplvm import GPLVM
from gplvm.plot import bench_sweeps

RNG = np.random.default_rng(0)
TIME = np.arange(40.0)
SIZE = RNG.uniform(1, 10, 40)
COUNTS = RNG.poisson(SIZE[:, None] * np.exp(2 + np.sin(TIME[:, None] / 4 + np.arange(6))))


def small(**parameters):
    return GPLVM(2, 8, **{"max_iter": 200, "device": "cpu"} | parameters)


@pytest.mark.parametrize("latent", ["map", "full", "encoder"])
def test_exposure_follows_the_rows_into_predictions(latent):
    facts = {"exposure": SIZE}
    model = small(latent=latent, likelihood="poisson").fit(COUNTS, facts=facts)
    model = pickle.loads(pickle.dumps(model))
    holed = COUNTS.astype(float)
    holed[::3, 0] = np.nan
    filled = model.impute(holed, facts=facts)
    assert np.corrcoef(filled[::3, 0], COUNTS[::3, 0])[0, 1] > 0.8
    known = model.predict_entries(np.arange(40), np.zeros(40, int))
    assert np.corrcoef(known, COUNTS[:, 0])[0, 1] > 0.95
    assert (model.embedding_covariance_ is None) == (latent == "map")
    with pytest.raises(ValueError, match="exposure"):
        model.transform(COUNTS)


def test_covariates_follow_the_latents_and_sequences_may_be_text():
    facts = {"covariates": SIZE, "time": TIME % 20, "sequence": ["b"] * 20 + ["a"] * 20}
    model = small(kernel="rbf(1-2) + linear(3)")
    latents = model.fit_transform(np.log(COUNTS + 1), facts=facts)
    np.testing.assert_array_equal(latents[:, 2], SIZE)
    assert model.inverse_transform(latents).shape == COUNTS.shape


def test_a_start_can_be_frozen_and_a_loaded_model_knows_its_choices(tmp_path):
    inducing = RNG.normal(size=(8, 2))
    start = {"inducing": inducing, "lengthscale": 2}
    model = small(latent="point", kernel="matern52", start=start, frozen=("inducing", "kernel"))
    model.fit(COUNTS).save(tmp_path / "m.npz")
    np.testing.assert_array_equal(model.inducing_, inducing)
    np.testing.assert_allclose(model.relevance_, 0.5)
    loaded = GPLVM.load(tmp_path / "m.npz")
    assert (loaded.latent, loaded.kernel) == ("point", "matern52")


@pytest.mark.parametrize(
    ("parameters", "facts", "blamed"),
    [
        ({}, {"times": TIME}, "times"),
        ({}, {"time": TIME[:5]}, "time"),
        ({}, {"time": np.ones((40, 2))}, "time"),
        ({}, {"prior_variance": -np.ones((40, 2))}, "prior_variance"),
        ({"start": {"lengths": 1}}, None, "lengths"),
        ({"frozen": ("all",)}, None, "frozen"),
    ],
)
def test_bad_choices_are_named(parameters, facts, blamed):
    with pytest.raises(ValueError, match=blamed):
        small(**parameters).fit(COUNTS, facts=facts)


def test_a_sweep_is_drawn_with_a_line_for_each_operation():
    flags = "bench --json --device cpu --seconds 0 --rows 100,200 --inducing 4 --operations psi,svi"
    done = subprocess.run([sys.executable, "-m", "gplvm", *flags.split()], capture_output=True)
    rates = bench_sweeps(json.loads(done.stdout)).axes[0]
    assert [list(line.get_xdata()) for line in rates.lines] == [[100, 200]] * 2

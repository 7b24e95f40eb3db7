import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import gplvm

plt = pytest.importorskip("matplotlib.pyplot")
AWKWARD = ["$\\nosuch{$", "_hidden", "costs $1 or $2"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def model(waves):
    return gplvm.GPLVM(3, 8, max_iter=80).fit(pd.DataFrame(waves, columns=[*AWKWARD, *"abc"]))


def test_the_map_shows_the_most_relevant_dimensions_and_their_uncertainty(model):
    first_two = np.argsort(model.relevance_)[::-1][:2]
    points, ellipses = gplvm.plot.latent_map(model).collections
    assert_array_equal(points.get_offsets(), model.embedding_[:, first_two])
    deviations = np.sqrt(model.embedding_variance_[:, first_two[0]])
    assert_allclose(np.sort(ellipses.get_widths()), np.sort(4 * deviations))


def test_users_words_stay_text(model):
    model.row_labels_ = {AWKWARD[0]: AWKWARD * 20}
    figure = gplvm.plot.overview(model)
    figure.canvas.draw()  # Fails if a dollar sign starts mathematics.
    legend = figure.axes[0].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == sorted(AWKWARD)
    assert legend.get_title().get_text() == AWKWARD[0]


def test_many_labels_become_a_colour_bar_or_are_lumped(model):
    assert len(gplvm.plot.latent_map(model, np.arange(60) / 7).figure.axes) == 2
    legend = gplvm.plot.latent_map(model, [f"row {n}" for n in range(60)]).get_legend()
    assert legend.get_texts()[-1].get_text() == "40 others"


def test_bars_and_trace_hold_the_models_values(model):
    bars = gplvm.plot.relevance_bars(model).patches
    assert_array_equal([bar.get_height() for bar in bars], model.relevance_)
    assert_array_equal(gplvm.plot.elbo_trace(model).lines[-1].get_ydata(), model.elbo_trace_)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, scipy.sparse.csr_array])
def test_reconstructions_stand_beside_their_rows(form, model, waves):
    curve, dots = gplvm.plot.reconstructions(model, form(waves), rows=[7]).axes[0].lines
    assert_array_equal(dots.get_ydata(), waves[7])
    assert_allclose(curve.get_ydata(), waves[7], atol=0.1)
    top, bottom = gplvm.plot.reconstructions(model, form(waves), rows=[7], image_shape=(2, 3)).axes
    assert_array_equal(top.images[0].get_array(), waves[7].reshape(2, 3))
    assert_array_equal(bottom.images[0].get_array().ravel(), curve.get_ydata())


def test_the_smallest_model_is_drawn():
    figure = gplvm.plot.overview(gplvm.GPLVM(1, 1, max_iter=1).fit([[0], [1]]), ["a", "b"])
    figure.canvas.draw()
    assert figure.axes[0].get_ylabel() == "row"


def test_mistakes_are_refused_by_name(model, waves):
    for name, value in [("labels", "colour"), ("labels", [1, 2]), ("dimensions", [0, 3])]:
        with pytest.raises(ValueError, match=name):
            gplvm.plot.latent_map(model, **{name: value})
    for name, value in [("X", waves[1:]), ("rows", [60]), ("image_shape", (4, 2))]:
        with pytest.raises(ValueError, match=name):
            gplvm.plot.reconstructions(model, **{name: value})


def test_the_command_writes_one_picture(model, waves, tmp_path):
    def plot(*words):
        command = [sys.executable, "-m", "gplvm.plot", *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    model.save(tmp_path / "m.npz")
    np.save(tmp_path / "y.npy", waves)
    (tmp_path / "labels.csv").write_text("\n".join(["class", *AWKWARD * 20]))
    done = plot("m.npz", "--data", "y.npy", "--labels-file", "labels.csv", "--image-shape", "2x3")
    assert (done.returncode, done.stdout) == (0, "m.png\n"), done.stderr
    assert plt.imread(tmp_path / "m.png").std() > 0.05
    failed = plot("absent.npz")
    assert failed.returncode == 1
    assert failed.stderr.startswith("gplvm.plot: absent.npz")

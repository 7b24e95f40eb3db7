import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as k
from sklearn.utils.estimator_checks import parametrize_with_checks

from gplvm import GPLVM, GPRegressor


def curves(rows=40, inputs=3):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, inputs))
    y = np.column_stack([np.sin(2 * X[:, 0]), 5 + 3 * np.cos(X.sum(axis=1))])
    return X, y + 0.1 * random.normal(size=y.shape), random.normal(size=(7, inputs))


def agree(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-8 * np.abs(expected).max())


@parametrize_with_checks([GPRegressor(), GPRegressor(method="collapsed", max_iter=60)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


LENGTHS = [0.7, 1.3, 2.1]


# `order` takes our parameters to scikit-learn's, which starts with the variance.
@pytest.mark.parametrize(
    ("form", "lengthscale", "shape", "theirs", "order"),
    [
        ("rbf", LENGTHS, None, k.RBF(LENGTHS), [3, 0, 1, 2, 4]),
        ("matern12", LENGTHS, None, k.Matern(LENGTHS, nu=0.5), [3, 0, 1, 2, 4]),
        ("matern32", LENGTHS, None, k.Matern(LENGTHS, nu=1.5), [3, 0, 1, 2, 4]),
        ("matern52", LENGTHS, None, k.Matern(LENGTHS, nu=2.5), [3, 0, 1, 2, 4]),
        ("rq", [0.8], 1.6, k.RationalQuadratic(0.8, 1.6), [1, 2, 0, 3]),
        ("periodic", [0.8], 1.6, k.ExpSineSquared(0.8, 1.6), [1, 0, 2, 3]),
        ("linear", [1], None, k.DotProduct(0, "fixed"), [1, 2]),
    ],
)
def test_the_exact_method_agrees_with_scikit_learn(form, lengthscale, shape, theirs, order, device):
    X, y, new = curves(230, len(lengthscale))
    ours = GPRegressor(
        form,
        lengthscale=lengthscale,
        variance=1.4,
        shape=shape,
        noise_variance=0.05,
        optimize=False,
        device=device,
    ).fit(X, y)
    kernel = 1.4 * theirs + k.WhiteKernel(0.05)
    peer = GaussianProcessRegressor(kernel, alpha=0, optimizer=None, normalize_y=True).fit(X, y)
    value, gradient = peer.log_marginal_likelihood(kernel.theta, eval_gradient=True)
    agree(ours.objective_ + len(X) * np.log(y.std(axis=0)).sum(), value)
    agree(ours.log_marginal_likelihood(eval_gradient=True)[1][order], gradient)
    for flags in ({"return_std": True}, {"return_cov": True}):
        for pair in zip(ours.predict(new, **flags), peer.predict(new, **flags), strict=True):
            agree(*pair)
    assert ours.sample_y(new, 4).shape == peer.sample_y(new, 4).shape


def test_optimising_does_as_well_as_scikit_learn():
    X, y, _ = curves()
    y = y[:, 1] / y[:, 1].std()
    kernel = 1.0 * k.RBF([1, 1, 1]) + k.WhiteKernel(0.1)
    peer = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y)
    assert GPRegressor().fit(X, y).objective_ > peer.log_marginal_likelihood_value_ - 1e-4


def test_the_collapsed_method_agrees_with_gpy(device):
    gpy = pytest.importorskip("GPy")
    X, y, new = curves(120)
    y = (y - y.mean(axis=0)) / y.std(axis=0)
    # With a variance of 1, our relative jitter is GPy's absolute one.
    peer = gpy.models.SparseGPRegression(X, y, gpy.kern.RBF(3, 1, LENGTHS, ARD=True), Z=X[:15])
    peer.likelihood.variance = 0.05
    ours = GPRegressor(
        lengthscale=LENGTHS, noise_variance=0.05, inducing=X[:15], optimize=False, device=device
    ).fit(X, y)
    agree(ours.objective_, peer.log_likelihood().item())
    mean, deviation = ours.predict(new, return_std=True)
    agree(mean, peer.predict(new)[0])
    agree(deviation[:, :1] ** 2, peer.predict(new)[1])


def test_the_exact_gplvm_agrees_with_gpy(waves, device):
    gpy = pytest.importorskip("GPy")
    y = waves - waves.mean(axis=0)
    y /= y.std()
    ours = GPLVM(2, latent="point", method="exact", max_iter=5, device=device).fit(y)
    variance = ours._model.array("signal_variance").item()
    kernel = gpy.kern.RBF(2, variance, 1 / ours.relevance_, ARD=True)
    peer = gpy.models.GPLVM(y, 2, X=ours.embedding_, kernel=kernel)
    peer.likelihood.variance = ours.noise_variance_ - 1e-8  # GPy adds this jitter.
    agree(ours.elbo_, peer.log_likelihood())


def test_counts_and_uncertain_inputs_select_a_sparse_method():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, size=(300, 1))
    rate = np.exp(2 + np.sin(2 * X[:, 0]))
    counts = GPRegressor(likelihood="poisson", n_inducing=10, max_iter=300)
    assert counts.fit(X, random.poisson(rate)).method_ == "svi"
    assert_allclose(counts.predict(X), rate, rtol=0.3)

    spread = np.full_like(X, 0.01)
    blurred = GPRegressor(n_inducing=10).fit(X, rate, input_variance=spread)
    assert blurred.method_ == "collapsed"
    sharp = blurred.predict(X, return_std=True)[1]
    assert blurred.predict(X, return_std=True, input_variance=spread)[1].mean() > sharp.mean()
    with pytest.raises(ValueError, match="exact"):
        blurred.predict(X, return_cov=True)


def test_prior_draws_follow_the_given_kernel():
    draws = GPRegressor(lengthscale=2, variance=3).sample_prior([[0], [2]], 20000)
    assert_allclose(np.cov(draws), 3 * np.exp([[0, -0.5], [-0.5, 0]]), atol=0.15)


def test_a_pickle_leaves_the_factors_out():
    X, y, new = curves(300)
    model = GPRegressor(optimize=False).fit(X, y)
    expected = model.predict(new)
    content = pickle.dumps(model)
    assert len(content) < 8 * 300**2 / 10
    assert_array_equal(pickle.loads(content).predict(new), expected)

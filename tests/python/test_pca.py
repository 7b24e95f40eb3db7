import numpy as np
import pytest
import scipy.stats
import sklearn.decomposition
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from gplvm import PCA, PPCA, KernelPCA


def table(rows, columns):
    random = np.random.default_rng(0)
    latents = random.normal(size=(rows, columns)) / np.arange(1, columns + 1)
    return latents @ random.normal(size=(columns, columns)) / np.sqrt(columns) + 3


def agree(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-8 * np.abs(expected).max())


@parametrize_with_checks([PCA(), PPCA(1), KernelPCA()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("rows", "columns", "count"), [(60, 6, None), (500, 300, 3), (80, 700, 10), (30, 50, 29)]
)
def test_pca_agrees_with_scikit_learn(rows, columns, count, device):
    training, new = np.split(table(rows + 5, columns), [rows])
    ours = PCA(count, device=device).fit(training)
    theirs = sklearn.decomposition.PCA(count, svd_solver="full").fit(training)
    for name in ("mean_", "components_", "explained_variance_", "explained_variance_ratio_"):
        agree(getattr(ours, name), getattr(theirs, name))
    scores = theirs.transform(new)
    agree(ours.transform(new), scores)
    agree(ours.inverse_transform(scores), theirs.inverse_transform(scores))


def test_ppca_is_the_most_likely_gaussian_of_its_form(device):
    X = table(50, 6)
    model = PPCA(2, device=device).fit(X)
    w = model.loadings_

    def density(noise, stretch=1):
        covariance = stretch * w.T @ w + noise * np.eye(6)
        return scipy.stats.multivariate_normal(model.mean_, covariance).logpdf(X)

    noise = model.noise_variance_
    agree(model.score_samples(X), density(noise))
    for change in (0.99, 1.01):
        assert max(density(change * noise).mean(), density(noise, change).mean()) < model.score(X)
    precision = w @ w.T + noise * np.eye(2)
    mean, variance = model.transform(X, return_variance=True)
    agree(mean, np.linalg.solve(precision, w @ (X - model.mean_).T).T)
    agree(variance[0], noise / np.diag(precision))


@pytest.mark.parametrize(("rows", "count"), [(40, 10), (700, 4)])
def test_kernel_pca_agrees_with_scikit_learn(rows, count, device):
    training, new = np.split(table(rows + 5, 6), [rows])
    ours = KernelPCA(count, lengthscale=2, device=device)
    theirs = sklearn.decomposition.KernelPCA(count, kernel="rbf", gamma=1 / 8, eigen_solver="dense")
    agree(ours.fit_transform(training), theirs.fit_transform(training))
    agree(ours.eigenvalues_, theirs.eigenvalues_)
    agree(ours.eigenvectors_, theirs.eigenvectors_)
    agree(ours.transform(new), theirs.transform(new))


@pytest.mark.parametrize(
    ("estimator", "word"),
    [
        (PCA(7), "n_components"),
        (PPCA(0.5), "n_components"),
        (KernelPCA(kernel="rbf(7)"), "dimensions"),
        (KernelPCA(lengthscale=[1, 2]), "lengthscale"),
        (KernelPCA(variance="large"), "variance"),
    ],
)
def test_a_wrong_parameter_is_named(estimator, word):
    with pytest.raises(ValueError, match=word):
        estimator.fit(table(10, 6))

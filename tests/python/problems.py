"""Small arguments for every operation, and the operations in plain NumPy."""

import numpy as np

from gplvm.ops import Pattern

N, M, Q, D = 6, 4, 2, 3
ROWS, COLS = np.tril_indices(M)
MASK = np.arange(N * D).reshape(N, D) % 4 != 1
FIVE = ["mean", "variance", "inducing", "lengthscale", "signal_variance"]
INPUTS = {
    "rbf_kernel": ["x", *FIVE[2:]],
    "rbf_psi": FIVE,
    "rbf_row_psi2": FIVE,
    "rbf_statistics": [*FIVE, "y", "weights", "chol"],
    "rbf_weighted_statistics": [*FIVE, "y", "weights", "chol"],
    "rbf_predict": [*FIVE, "chol", "inducing_mean", "inducing_covariance"],
    "gaussian_expected_log_likelihood": ["y", "weights", "f_mean", "f_variance"],
}
CASES = [(name, False) for name in INPUTS] + [(name, True) for name in list(INPUTS)[4:]]


def arguments(name, sparse=False):
    """The arrays by name, in order, and the keywords."""
    uniform = np.random.default_rng(0).uniform
    entries = MASK.sum() if sparse else (N, D)
    arrays = {
        "x": uniform(-1, 1, (N, Q)),
        "mean": uniform(-1, 1, (N, Q)),
        "variance": uniform(0.1, 1, (N, Q)),
        "inducing": uniform(-1, 1, (M, Q)),
        "lengthscale": uniform(1, 2, Q),
        "signal_variance": np.array(1.3),
        "y": uniform(-1, 1, entries),
        "weights": uniform(0.5, 2, N if name == "rbf_statistics" else entries),
        "chol": 3 * np.eye(M) + np.tril(uniform(0, 0.3, (M, M))),
        "inducing_mean": uniform(-1, 1, (D, M)),
        "inducing_covariance": np.eye(M)[ROWS, COLS] + uniform(0, 0.1, (D, len(ROWS))),
        "f_mean": uniform(-1, 1, entries),
        "f_variance": uniform(0.1, 1, entries),
    }
    starts = np.concatenate([[0], MASK.sum(1).cumsum()])
    pattern = Pattern(starts, MASK.nonzero()[1].astype(np.int32), D)
    keywords = {"pattern": pattern} if sparse and name.startswith("rbf") else {}
    return {key: arrays[key] for key in INPUTS[name]}, keywords


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def _expectations(mean, variance, inducing, lengthscale, signal_variance, **_):
    """psi1 and each row's psi2, from Titsias and Lawrence (2010)."""
    mu, s, l2 = mean[:, None], variance[:, None], lengthscale**2
    psi1 = np.prod(np.exp(-((mu - inducing) ** 2) / (2 * (l2 + s))) / np.sqrt(1 + s / l2), -1)
    mu, s = mu[:, None], s[:, None]
    apart, middle = inducing[:, None] - inducing, (inducing[:, None] + inducing) / 2
    exponent = -(apart**2) / (4 * l2) - (mu - middle) ** 2 / (l2 + 2 * s)
    psi2 = np.prod(np.exp(exponent) / np.sqrt(1 + 2 * s / l2), -1)
    return signal_variance * psi1, signal_variance**2 * psi2


def expected(name, given, sparse=False):
    if name == "gaussian_expected_log_likelihood":
        y, w, mean, variance = given.values()
        value = (np.log(w / (2 * np.pi)) - w * ((y - mean) ** 2 + variance)) / 2
        return value, w * (y - mean), -w / 2
    if name == "rbf_kernel":
        return _expectations(given["x"], 0 * given["x"], **given)[:1]
    psi1, psi2 = _expectations(**given)
    if name == "rbf_psi":
        return np.full(len(psi1), given["signal_variance"]), psi1, psi2.sum(0)
    if name == "rbf_row_psi2":
        return (psi2,)

    whitener = np.linalg.inv(given["chol"])
    psi1, psi2 = psi1 @ whitener.T, whitener @ psi2 @ whitener.T
    if name == "rbf_predict":
        means, squares = given["inducing_mean"], np.zeros((D, M, M))
        squares[:, ROWS, COLS] = squares[:, COLS, ROWS] = given["inducing_covariance"]
        squares += means[:, None] * means[:, :, None] - np.eye(M)
        mean = psi1 @ means.T
        variance = given["signal_variance"] + np.einsum("nmk,dmk->nd", psi2, squares) - mean**2
        return (mean[MASK], variance[MASK]) if sparse else (mean, variance)
    y, weights = given["y"], given["weights"]
    if name == "rbf_statistics":
        return np.einsum("n,nmk->mk", weights, psi2), psi1.T @ (weights[:, None] * y)
    if sparse:
        y, weights = np.zeros((2, N, D))
        y[MASK], weights[MASK] = given["y"], given["weights"]
    return weights.T @ psi2[:, ROWS, COLS], (weights * y).T @ psi1

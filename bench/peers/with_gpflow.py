"""GPflow: its Bayesian GPLVM under L-BFGS, and an SVI step on sampled latents. Both in float64."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import gpflow
import numpy as np
import tensorflow as tf
import tf_keras
from scipy.optimize import minimize

from .problem import Problem, Variant, WholeFit
from .race import FinishedError, Race, principal_start

MOST_PSI2_VALUES = 3e8  # It holds several arrays of N x M x M.


def step_variants(problem: Problem) -> Iterator[Variant]:
    n, d, m, q, batch = (problem.size(key) for key in ("n", "d", "m", "q", "batch"))
    random = np.random.default_rng(0)
    y = tf.constant(problem.read("in")["y"])
    model = gpflow.models.SVGP(
        gpflow.kernels.SquaredExponential(lengthscales=np.ones(q)),
        gpflow.likelihoods.Gaussian(),
        random.normal(size=(m, q)),
        num_latent_gps=d,
        num_data=n,
    )
    mean = tf.Variable(random.normal(size=(n, q)))
    log_deviation = tf.Variable(np.full((n, q), -1.0))
    variables = [mean, log_deviation, *model.trainable_variables]
    optimiser = tf_keras.optimizers.legacy.Adam(0.01)

    def step() -> Any:
        rows = tf.random.uniform([batch], 0, n, tf.int32)
        with tf.GradientTape() as tape:
            mu, log_s = tf.gather(mean, rows), tf.gather(log_deviation, rows)
            s = tf.exp(log_s)
            kl = tf.reduce_sum(0.5 * (mu * mu + s * s - 1) - log_s) * (n / batch)
            x = mu + s * tf.random.normal(mu.shape, dtype=tf.float64)
            loss = kl - model.elbo((x, tf.gather(y, rows)))
        gradients = map(tf.convert_to_tensor, tape.gradient(loss, variables))
        optimiser.apply_gradients(zip(gradients, variables, strict=True))
        return loss

    for name, xla in (("graph", False), ("XLA", True)):
        compiled = tf.function(step, jit_compile=xla)
        yield Variant(name, partial(lambda run: run().numpy(), compiled))


def run_race(problem: Problem, seed: int) -> dict[str, Any]:
    n, m, q = (problem.size(key) for key in ("n", "m", "q"))
    if n * m * m > MOST_PSI2_VALUES:
        raise MemoryError("its N x M x M arrays would not fit")
    race = Race(problem)
    x, lengthscales, z = principal_start(race.y, q, m, seed)
    before_tracing = race.elapsed()
    variance = race.y.var()
    kernel = gpflow.kernels.SquaredExponential(variance, lengthscales)
    model = gpflow.models.BayesianGPLVM(
        race.y, x, np.full_like(x, 0.1), kernel, inducing_variable=z
    )
    model.likelihood.variance.assign(0.01 * variance)
    variables, scipy = model.trainable_variables, gpflow.optimizers.Scipy()
    evaluate = scipy.eval_func(model.training_loss, variables, {}, compile=True)
    predict = tf.function(lambda: model.predict_f(model.X_data_mean)[0])
    start = scipy.initial_parameters(variables).numpy()
    evaluate(start)
    race.restart_clock(before_tracing)

    def objective(point: Any) -> Any:
        result = evaluate(point)
        race.check(predict)
        return result

    with suppress(FinishedError, tf.errors.InvalidArgumentError):  # The second is Cholesky's.
        minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": 10**6})
        race.check(predict, last=True)
    return race.result()


def variants(problem: Problem) -> Iterator[Variant | WholeFit]:
    if problem.workload == "svi":
        yield from step_variants(problem)
    else:
        yield WholeFit(partial(run_race, problem))

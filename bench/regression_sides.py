"""GP regression with an RBF kernel on 10 inputs, in each library.

An exact step gives the log marginal likelihood and its gradient by the logarithms of the
lengthscales, the variance and the noise. A sparse one is a run of SVI steps with nothing to
compare, because the optimisers differ. Ours includes its start and its last pass over all rows.
"""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

Step = Callable[[], Any]

EXACT_ROWS = 4000
LENGTHS = np.linspace(2, 5, 10)
VARIANCE = 1.3
NOISE = 0.1
SVI_ROWS, INDUCING, BATCH, SVI_STEPS = 16384, 512, 4096, 40


def problem(rows: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, len(LENGTHS)))
    y = np.sin(x @ (1 / LENGTHS)) + 0.3 * random.normal(size=rows)
    return x, (y - y.mean()) / y.std()


def exact_gplvm() -> Step:
    import gplvm

    model = gplvm.GPRegressor(
        lengthscale=LENGTHS, variance=VARIANCE, noise_variance=NOISE, optimize=False, device="cpu"
    )
    saved = pickle.dumps(model.fit(*problem(EXACT_ROWS)))  # Without the factors.
    return lambda: pickle.loads(saved).log_marginal_likelihood(eval_gradient=True)


def exact_sklearn() -> Step:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.RBF(LENGTHS) * kernels.ConstantKernel(VARIANCE) + kernels.WhiteKernel(NOISE)
    model = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(*problem(EXACT_ROWS))
    return lambda: model.log_marginal_likelihood(kernel.theta, eval_gradient=True)


def exact_gpy() -> Step:
    import GPy

    x, y = problem(EXACT_ROWS)
    kernel = GPy.kern.RBF(len(LENGTHS), VARIANCE, LENGTHS, ARD=True)
    model = GPy.models.GPRegression(x, y[:, None], kernel, noise_var=NOISE - 1e-8)  # Its jitter.
    point = model.optimizer_array.copy()

    def step() -> Any:
        model.optimizer_array = point  # As its optimiser does, which also drops the cached kernel.
        by_variance, *by_lengths, by_noise = model.gradient
        gradient = np.array([*by_lengths, by_variance, by_noise]) * [*LENGTHS, VARIANCE, NOISE]
        return model.log_likelihood(), gradient

    return step


def gpytorch_kernel() -> Any:
    import gpytorch
    import torch

    torch.set_default_dtype(torch.float64)
    torch.distributions.Distribution.set_default_validate_args(False)
    positive = gpytorch.constraints.Positive(torch.exp, torch.log)
    rbf = gpytorch.kernels.RBFKernel(ard_num_dims=len(LENGTHS), lengthscale_constraint=positive)
    kernel = gpytorch.kernels.ScaleKernel(rbf, outputscale_constraint=positive)
    likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=positive)
    rbf.lengthscale, kernel.outputscale, likelihood.noise = torch.tensor(LENGTHS), VARIANCE, NOISE
    return kernel, likelihood


def exact_gpytorch() -> Step:
    import gpytorch
    import torch

    kernel, likelihood = gpytorch_kernel()
    x, y = map(torch.tensor, problem(EXACT_ROWS))
    logarithms = [kernel.base_kernel.raw_lengthscale, kernel.raw_outputscale, likelihood.raw_noise]

    def step() -> Any:
        with gpytorch.settings.fast_computations(False, False, False):
            prior = gpytorch.distributions.MultivariateNormal(torch.zeros(len(y)), kernel(x))
            value = likelihood(prior).log_prob(y)
        gradient = torch.cat([part.ravel() for part in torch.autograd.grad(value, logarithms)])
        return value.item(), gradient.numpy()

    return step


def svi_gplvm() -> Step:
    import gplvm

    x, y = problem(SVI_ROWS)
    model = gplvm.GPRegressor(
        n_inducing=INDUCING, batch_size=BATCH, max_iter=SVI_STEPS, tol=0, device="cpu"
    )

    def step() -> None:
        assert model.fit(x, y).n_iter_ == SVI_STEPS

    return step


def svi_gpytorch() -> Step:
    import gpytorch
    import torch
    from gpytorch import variational

    kernel, likelihood = gpytorch_kernel()
    x, y = map(torch.tensor, problem(SVI_ROWS))

    class Sparse(gpytorch.models.ApproximateGP):  # type: ignore[misc]
        def __init__(self) -> None:
            posterior = variational.CholeskyVariationalDistribution(INDUCING)
            super().__init__(variational.VariationalStrategy(self, x[:INDUCING].clone(), posterior))
            self.kernel = kernel

        def forward(self, at: Any) -> Any:
            return gpytorch.distributions.MultivariateNormal(torch.zeros(len(at)), self.kernel(at))

    model = Sparse()
    bound = gpytorch.mlls.VariationalELBO(likelihood, model, num_data=SVI_ROWS)
    optimiser = torch.optim.Adam(bound.parameters(), lr=0.01, fused=True)

    def step() -> None:
        for _ in range(SVI_STEPS):
            rows = torch.randint(SVI_ROWS, (BATCH,))
            optimiser.zero_grad()
            with gpytorch.settings.debug(False):
                (-bound(model(x[rows]), y[rows])).backward()
            optimiser.step()

    return step

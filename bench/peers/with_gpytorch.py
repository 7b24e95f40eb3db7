"""SVI in GPyTorch, with shared inducing inputs and only the batch's latents sampled.

Its estimator and optimiser are not gplvm's, so there are no values to compare. A full covariance
and an encoder are stood in for by the cheaper diagonal latents.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import gpytorch
import torch
from gpytorch import variational

from .problem import Problem, Variant, WholeFit
from .race import FinishedError, Race, principal_start
from .with_torch import synchronize


class Decoder(gpytorch.models.ApproximateGP):  # type: ignore[misc]
    def __init__(self, d: int, m: int, q: int) -> None:
        posterior = variational.CholeskyVariationalDistribution(m, batch_shape=torch.Size([d]))
        super().__init__(variational.VariationalStrategy(self, torch.randn(m, q), posterior))
        self.mean = gpytorch.means.ZeroMean()
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=q))

    def forward(self, x: torch.Tensor) -> Any:
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


class Counts(gpytorch.likelihoods._OneDimensionalLikelihood):  # type: ignore[misc]
    def __init__(self, dispersed: bool) -> None:
        super().__init__()
        self.log_size = torch.nn.Parameter(torch.zeros(())) if dispersed else None

    def forward(self, f: torch.Tensor, *_: Any, **__: Any) -> Any:
        if self.log_size is None:
            return torch.distributions.Poisson(f.exp())
        return torch.distributions.NegativeBinomial(self.log_size.exp(), logits=f - self.log_size)


def make_likelihood(problem: Problem) -> Any:
    name = problem.settings.get("likelihood", "gaussian")
    noises = [problem.size("d")] if problem.settings.get("noise_per_column") == "true" else []
    with gpytorch.settings.num_gauss_hermite_locs(8):  # As many nodes as gplvm takes.
        if name == "gaussian":
            return gpytorch.likelihoods.GaussianLikelihood(batch_shape=torch.Size(noises))
        if name == "bernoulli":
            return gpytorch.likelihoods.BernoulliLikelihood()
        if name == "student-t":
            return gpytorch.likelihoods.StudentTLikelihood()
        return Counts(dispersed=name == "negative-binomial")


class Training:
    def __init__(self, problem: Problem, y: Any, batch: int, rate: float) -> None:
        n, d, m, q = (problem.size(key) for key in ("n", "d", "m", "q"))
        dtype = getattr(torch, problem.peer.split("-")[1])
        where: dict[str, Any] = {"device": problem.device, "dtype": dtype}
        torch.manual_seed(0)
        torch.distributions.Distribution.set_default_validate_args(False)
        self.device, self.batch = problem.device, batch
        self.y = torch.as_tensor(y, **where)
        self.model = Decoder(d, m, q).to(**where)
        self.likelihood = make_likelihood(problem).to(**where)
        self.bound = gpytorch.mlls.VariationalELBO(self.likelihood, self.model, num_data=n)
        self.mean = torch.randn(n, q, **where).requires_grad_()
        self.log_deviation = torch.full((n, q), -1.0, **where).requires_grad_()
        parameters = [self.mean, self.log_deviation, *self.bound.parameters()]
        self.optimiser = torch.optim.Adam(parameters, lr=rate, fused=True)
        self.points = problem.settings.get("latent") in ("point", "map")
        # "mask" would drop a whole row for one hole. "ignore" spares complete data the search.
        self.holes = "fill" if self.y.isnan().any() else "ignore"

    def step(self) -> None:
        rows = torch.randint(len(self.y), (self.batch,), device=self.device)
        mu, log_s = self.mean[rows], self.log_deviation[rows]
        s = log_s.exp()
        kl = (0.5 * (mu * mu + s * s - 1) - log_s).sum() / self.batch
        self.optimiser.zero_grad()
        with gpytorch.settings.debug(False), gpytorch.settings.observation_nan_policy(self.holes):
            x = mu if self.points else mu + s * torch.randn_like(mu)
            loss = kl - self.bound(self.model(x), self.y[rows].T).sum()
        loss.backward()
        self.optimiser.step()
        synchronize(self.device)

    def predict(self) -> Any:
        strategy = self.model.variational_strategy
        z = strategy.inducing_points
        square = self.model.kernel(z).add_jitter(strategy.jitter_val).to_dense().double()
        whitened = strategy._variational_distribution.variational_mean.T.double()
        weights = torch.linalg.solve_triangular(
            torch.linalg.cholesky(square).T, whitened, upper=True
        )
        return (self.model.kernel(self.mean, z).to_dense().double() @ weights).cpu()


def run_race(problem: Problem, seed: int) -> dict[str, Any]:
    batch = min(256, problem.size("n"))
    Training(problem, problem.read("in")["y"], 2, 0).step()  # Loads what is imported lazily.
    race = Race(problem)
    x, lengthscales, z = principal_start(race.y, problem.size("q"), problem.size("m"), seed)
    training = Training(problem, race.y, batch, 0.03)
    with torch.no_grad():
        training.mean.copy_(torch.as_tensor(x))
        training.log_deviation.fill_(-2)
        training.model.variational_strategy.inducing_points.copy_(torch.as_tensor(z))
        training.model.kernel.base_kernel.lengthscale = torch.as_tensor(lengthscales)
        training.likelihood.noise = 0.1 * race.y.var()
    with suppress(FinishedError):
        while True:
            training.step()
            race.check(torch.no_grad()(training.predict))
    return race.result()


def variants(problem: Problem) -> Iterator[Variant | WholeFit]:
    if problem.workload == "race":
        yield WholeFit(partial(run_race, problem))
    else:
        yield Variant(
            "", Training(problem, problem.read("in")["y"], problem.size("batch"), 0.01).step
        )

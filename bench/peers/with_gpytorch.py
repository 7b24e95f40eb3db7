"""An SVI step in GPyTorch, with shared inducing inputs and only the batch's latents sampled.

Its estimator and optimiser are not gplvm's, so there are no values to compare. A full covariance
and an encoder are stood in for by the cheaper diagonal latents.
"""

from collections.abc import Iterator
from typing import Any

import gpytorch
import torch
from gpytorch import variational

from .problem import Problem, Variant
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


def variants(problem: Problem) -> Iterator[Variant]:
    n, d, m, q, batch = (problem.size(key) for key in ("n", "d", "m", "q", "batch"))
    device = problem.device
    where: dict[str, Any] = {"device": device, "dtype": getattr(torch, problem.peer.split("-")[1])}
    torch.manual_seed(0)
    y = torch.as_tensor(problem.read("in")["y"], **where)
    model = Decoder(d, m, q).to(**where)
    likelihood = make_likelihood(problem).to(**where)
    bound = gpytorch.mlls.VariationalELBO(likelihood, model, num_data=n)
    mean = torch.randn(n, q, **where).requires_grad_()
    log_deviation = torch.full((n, q), -1.0, **where).requires_grad_()
    parameters = [mean, log_deviation, *model.parameters(), *likelihood.parameters()]
    optimiser = torch.optim.Adam(parameters, lr=0.01, fused=True)
    points = problem.settings.get("latent") in ("point", "map")
    # "mask" would drop a whole row for one hole. "ignore" spares complete data the search.
    holes = "fill" if y.isnan().any() else "ignore"

    def step() -> None:
        rows = torch.randint(n, (batch,), device=device)
        mu, log_s = mean[rows], log_deviation[rows]
        s = log_s.exp()
        kl = (0.5 * (mu * mu + s * s - 1) - log_s).sum() / batch
        optimiser.zero_grad()
        with gpytorch.settings.debug(False), gpytorch.settings.observation_nan_policy(holes):
            x = mu if points else mu + s * torch.randn_like(mu)
            loss = kl - bound(model(x), y[rows].T).sum()
        loss.backward()
        optimiser.step()
        synchronize(device)

    torch.distributions.Distribution.set_default_validate_args(False)
    yield Variant("", step)

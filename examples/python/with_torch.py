"""A Bayesian GPLVM whose bound is written in PyTorch, over gplvm's whitened statistics."""

import torch

import gplvm.torch

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
torch.set_default_device("cuda" if gplvm.cuda_devices() and torch.cuda.is_available() else "cpu")
n, d, m = 200, 8, 12
y = torch.sin(torch.linspace(0, 3, n)[:, None] + torch.arange(d)) + 0.05 * torch.randn(n, d)

mean = y[:, :2].clone().requires_grad_()
log_variance = torch.full((n, 2), -3.0, requires_grad=True)
inducing = y[:: n // m, :2][:m].clone().requires_grad_()
log_lengthscale = torch.zeros(2, requires_grad=True)
log_precision = torch.tensor(2.0, requires_grad=True)


def bound() -> torch.Tensor:
    kernel = inducing, log_lengthscale.exp(), 1.0
    precision, variance, identity = log_precision.exp(), log_variance.exp(), torch.eye(m)
    chol = torch.linalg.cholesky(gplvm.torch.rbf_kernel(inducing, *kernel) + 1e-8 * identity)
    a, b = gplvm.torch.rbf_statistics(mean, variance, *kernel, y, precision.expand(n), chol)
    return (
        n * d * torch.log(precision / (2 * torch.pi))
        - precision * (y.square().sum() + n * d)
        + d * (a.trace() - torch.logdet(identity + a))
        + (b * torch.linalg.solve(identity + a, b)).sum()
        - (mean.square() + variance - log_variance - 1).sum()
    ) / 2


start = bound().item()
optimiser = torch.optim.Adam([mean, log_variance, inducing, log_lengthscale, log_precision], 0.05)
for _ in range(200):
    optimiser.zero_grad()
    (-bound()).backward()
    optimiser.step()
print(f"the bound rose from {start:.0f} to {bound().item():.0f}")
assert bound() > start + 1000

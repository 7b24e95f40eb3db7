"""An ordinary GPy model, with one added line."""

import GPy
from sklearn.datasets import load_digits

import gplvm.gpy

y = load_digits().data[:500] / 16
model = GPy.models.BayesianGPLVM(y - y.mean(axis=0), input_dim=5, num_inducing=30)
start = model.log_likelihood().item()

gplvm.gpy.accelerate(model)

model.optimize(max_iters=50)
print(f"the bound rose from {start:.0f} to {model.log_likelihood().item():.0f}")
assert model.log_likelihood() > start + 1000

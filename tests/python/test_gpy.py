import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import ThreadpoolController

import gplvm
from gplvm import ops

GPy = pytest.importorskip("GPy")
RBF = GPy.kern.RBF


def bayesian(y, kernel=None):
    return GPy.models.BayesianGPLVM(y, 3, num_inducing=5, kernel=kernel)


def with_holes(y):
    holed = np.where(np.arange(y.size).reshape(y.shape) % 7 == 0, np.nan, y)
    model_class = GPy.models.bayesian_gplvm_minibatch.BayesianGPLVMMiniBatch
    return model_class(holed, 3, num_inducing=5, missing_data=True)


MODELS = {
    "default": bayesian,
    "one lengthscale": lambda y: bayesian(y, RBF(3)),
    "inverse lengthscales": lambda y: bayesian(y, RBF(3, ARD=True, inv_l=True)),
    "active dimensions": lambda y: bayesian(y, RBF(2, ARD=True, active_dims=[0, 2])),
    "sum": lambda y: bayesian(y, RBF(3, ARD=True) + GPy.kern.Bias(3) + GPy.kern.White(3)),
    "psi2 for each row": with_holes,
    "several views": lambda y: GPy.models.MRD([y[:, :3], y[:, 3:]], 3, num_inducing=5),
    "uncertain inputs": lambda y: GPy.models.SparseGPRegression(
        y[:, :2], y[:, 2:], X_variance=np.full((len(y), 2), 0.1), num_inducing=4
    ),
}


def build(name, y):
    np.random.seed(0)  # noqa: NPY002 (GPy draws from the global generator.)
    return MODELS[name](y)


def evaluate(model, point):
    value, gradient = model._objective_grads(point)
    return np.append(value, gradient)


def forbid_gpys_own(monkeypatch):
    for name in ("psicomputations", "psiDerivativecomputations"):
        monkeypatch.delattr(GPy.kern.src.psi_comp.rbf_psi_comp, name)


@pytest.mark.parametrize("name", MODELS)
def test_bound_and_gradients_are_gpys(name, waves, device, monkeypatch):
    theirs, ours = build(name, waves), gplvm.gpy.accelerate(build(name, waves), device=device)
    start = theirs.optimizer_array.copy()
    points = start + np.random.default_rng(0).normal(scale=0.1, size=(3, len(start)))
    wanted = [evaluate(theirs, point) for point in points]
    forbid_gpys_own(monkeypatch)
    for point, values in zip(points, wanted, strict=True):
        assert_allclose(evaluate(ours, point), values, rtol=1e-7, atol=1e-7, equal_nan=False)


def test_predictions_at_uncertain_points_are_gpys(waves, monkeypatch):
    model = build("default", waves)
    latents = GPy.core.parameterization.variational.NormalPosterior(waves[:4, :3], np.ones((4, 3)))
    wanted = model.predict(latents)
    model.kern.psicomp = gplvm.gpy.PsiComputations()
    forbid_gpys_own(monkeypatch)
    for actual, array in zip(model.predict(latents), wanted, strict=True):
        assert_allclose(actual, array, rtol=1e-8, equal_nan=False)


def test_an_evaluation_runs_each_kernel_once(waves, monkeypatch):
    model = gplvm.gpy.accelerate(build("default", waves))
    calls, run = [], ops.run
    monkeypatch.setattr(ops, "run", lambda *given: calls.append(given[0].__name__) or run(*given))
    evaluate(model, model.optimizer_array + 0.01)
    assert calls == ["rbf_psi", "rbf_psi_vjp"]


def test_copies_and_pickles_stay_accelerated(waves, monkeypatch):
    model = gplvm.gpy.accelerate(build("default", waves))
    point = model.optimizer_array + 0.01
    wanted = evaluate(model, point)
    forbid_gpys_own(monkeypatch)
    for other in (model.copy(), pickle.loads(pickle.dumps(model))):
        assert_allclose(evaluate(other, point), wanted, rtol=1e-10, equal_nan=False)


def test_a_spike_and_slab_model_still_works(waves):
    model = GPy.models.SSGPLVM(waves, 2, num_inducing=4)
    point = model.optimizer_array + 0.01
    wanted = evaluate(model, point)
    evaluate(gplvm.gpy.accelerate(model), point + 0.01)
    assert_allclose(evaluate(model, point), wanted, rtol=1e-10, equal_nan=False)


def test_mistakes_are_refused_by_name(waves):
    with pytest.raises(TypeError, match="target"):
        gplvm.gpy.accelerate(waves)
    with pytest.raises(ValueError, match="no RBF kernel"):
        gplvm.gpy.accelerate(GPy.kern.Linear(2))
    kernel = gplvm.gpy.accelerate(RBF(3))
    latents = build("default", waves).X
    with pytest.raises(ValueError, match="inducing must be finite"):
        kernel.psi1(np.full((2, 3), np.nan), latents)


def test_blas_threads_are_held_back_only_during_an_evaluation(waves, monkeypatch):
    pools = ThreadpoolController().select(threading_layer="pthreads")

    def counts():
        return {pool["num_threads"] for pool in pools.info()}

    def record_and_fail(*_):
        seen.append(counts())
        raise KeyboardInterrupt

    seen, model = [], gplvm.gpy.accelerate(build("default", waves)).copy()
    monkeypatch.setattr(ops, "run", record_and_fail)
    with pools.limit(limits=2), pytest.raises(KeyboardInterrupt):
        try:
            evaluate(model, model.optimizer_array + 0.01)
        finally:
            seen.append(counts())
    assert seen == [{1}, {2}]

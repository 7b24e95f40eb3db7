import pytest

import gplvm
from gplvm import ops
from problems import CASES, arguments, as_tuple, expected

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(not gplvm.cuda_devices(), reason="there is no GPU")


def tensors(name, device, sparse=False):
    given, keywords = arguments(name, sparse)
    if keywords:
        starts, columns, width = keywords["pattern"]
        moved = (torch.tensor(array, device=device) for array in (starts, columns))
        keywords = {"pattern": ops.Pattern(*moved, width)}
    return {
        k: torch.tensor(v, device=device, requires_grad=True) for k, v in given.items()
    }, keywords


@pytest.mark.parametrize(("name", "sparse"), CASES)
def test_values_and_gradcheck(name, sparse, device):
    given, keywords = tensors(name, device, sparse)

    def function(*inputs):
        return getattr(gplvm.torch, name)(*inputs, **keywords)

    wanted = expected(name, arguments(name, sparse)[0], sparse)
    for actual, array in zip(as_tuple(function(*given.values())), wanted, strict=False):
        torch.testing.assert_close(actual, torch.tensor(array, device=device), rtol=0, atol=1e-12)
    assert torch.autograd.gradcheck(function, tuple(given.values()), atol=1e-7, rtol=1e-6)


def test_constants_and_views_mix_with_parameters(device):
    given, _ = tensors("rbf_psi", device)

    def function(columns, lengthscale):
        inducing = given["inducing"].detach()
        return gplvm.torch.rbf_psi(columns.T, None, inducing, lengthscale.expand(2), 1.5)[2].sum()

    inputs = given["mean"].T.detach().contiguous().requires_grad_(), given["signal_variance"]
    assert torch.autograd.gradcheck(function, inputs)


def test_float32_gradients_follow_float64(device):
    given, _ = tensors("rbf_psi", device)
    gradients = [
        torch.autograd.grad(
            sum(psi.sum() for psi in gplvm.torch.rbf_psi(*(x.to(dtype) for x in given.values()))),
            list(given.values()),
        )
        for dtype in (torch.float32, torch.float64)
    ]
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)


def test_a_hole_has_no_gradient():
    given, _ = tensors("gaussian_expected_log_likelihood", "cpu")
    with torch.no_grad():
        given["y"][0, 0], given["weights"][0, 0] = torch.nan, 0
    gplvm.torch.gaussian_expected_log_likelihood(**given).sum().backward()
    assert [tensor.grad[0, 0] for tensor in given.values()] == [0] * 4


def test_a_second_derivative_is_an_error_and_not_zero():
    given, _ = tensors("rbf_kernel", "cpu")
    total = gplvm.torch.rbf_kernel(**given).square().sum()
    (gradient,) = torch.autograd.grad(total, given["x"], create_graph=True)
    with pytest.raises(RuntimeError, match="once_differentiable"):
        gradient.sum().backward()


def test_mistakes_are_refused_by_name(device):
    given, _ = tensors("rbf_psi", device)
    for key, wrong in [
        ("mean", given["mean"].detach().cpu().numpy()),
        ("mean", given["mean"].half()),
        ("variance", given["variance"].float()),
        ("variance", -given["variance"]),
        ("inducing", given["inducing"].to_sparse()),
        ("inducing", given["inducing"].to("meta")),
        ("lengthscale", given["lengthscale"] * torch.nan),
        ("lengthscale", (given["lengthscale"] * 1j).conj().imag),
        ("signal_variance", -1.0),
    ]:
        with pytest.raises((TypeError, ValueError), match=rf"^{key}\b"):
            gplvm.torch.rbf_psi(**given | {key: wrong})


@needs_gpu
def test_mixed_devices_are_refused_by_name():
    on_cpu, on_gpu = tensors("rbf_psi", "cpu")[0], tensors("rbf_psi", "cuda")[0]
    with pytest.raises(ValueError, match="inducing is on cpu, but must be on cuda:0"):
        gplvm.torch.rbf_psi(**on_gpu | {"inducing": on_cpu["inducing"]})
    with pytest.raises(ValueError, match="inducing is on cuda:0, but must be on cpu"):
        gplvm.torch.rbf_psi(**on_cpu | {"inducing": on_gpu["inducing"]})
    with pytest.raises(ValueError, match="device"):
        gplvm.torch.rbf_psi(**on_gpu, device="cpu")


@needs_gpu
def test_without_waiting_the_next_wait_reports_a_bad_value():
    given, _ = tensors("rbf_psi", "cuda")
    gplvm.torch.rbf_psi(**given | {"variance": -given["variance"]}, wait=False)
    with pytest.raises(ValueError, match="variance"):
        gplvm.torch.rbf_psi(**given)


@needs_gpu
def test_work_is_queued_on_the_current_stream_without_a_wait_or_a_copy():
    """A capture records one stream, fails on a wait, and replays on the same addresses."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def step():
        psi2 = gplvm.torch.rbf_psi(**given, wait=False)[2]
        return psi2.detach(), *torch.autograd.grad(psi2.sum(), list(given.values()))

    with torch.cuda.stream(stream):
        given, _ = tensors("rbf_psi", "cuda")
        before = step()
        with torch.cuda.graph(graph, stream=stream):
            recorded = step()
        given["mean"].detach().add_(0.5)
        graph.replay()
        torch.testing.assert_close(recorded, step(), rtol=0, atol=0)
        assert not torch.equal(recorded[0], before[0])

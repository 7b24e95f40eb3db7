import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gplvm
from gplvm import ops
from problems import CASES, INPUTS, M, N, Q, arguments, as_tuple, expected


def assert_all_close(actual, wanted, tolerance=1e-12):
    for one, other in zip(as_tuple(actual), wanted, strict=True):
        assert one.shape == other.shape
        assert_allclose(one, other, rtol=tolerance, atol=tolerance, equal_nan=False)


def large_arguments(rows=20_000):
    uniform = np.random.default_rng(0).uniform
    return uniform(size=(rows, 8)), uniform(size=(rows, 8)), uniform(size=(20, 8)), np.ones(8), 1.0


@pytest.mark.parametrize(("name", "sparse"), CASES)
def test_values_match_numpy(name, sparse, device):
    given, keywords = arguments(name, sparse)
    actual = getattr(ops, name)(*given.values(), **keywords, device=device)
    assert_all_close(actual, expected(name, given, sparse))


@pytest.mark.parametrize(("name", "sparse"), [case for case in CASES if "rbf" in case[0]])
def test_gradients_match_differences(name, sparse, device):
    given, keywords = arguments(name, sparse)
    normal = np.random.default_rng(1).normal
    cotangents = [normal(size=result.shape) for result in expected(name, given, sparse)]

    def total(key, change):
        results = expected(name, given | {key: given[key] + change}, sparse)
        return sum(np.vdot(*pair) for pair in zip(results, cotangents, strict=True))

    gradients = getattr(ops, name + "_vjp")(*given.values(), *cotangents, **keywords, device=device)
    for (key, value), gradient in zip(given.items(), gradients, strict=True):
        step = normal(size=value.shape) * (value != 0) * 1e-6
        assert gradient.shape == value.shape
        assert_allclose(2 * np.vdot(gradient, step), total(key, step) - total(key, -step), 1e-6)


@pytest.mark.parametrize("name", ["rbf_kernel", "rbf_psi"])
def test_float32_stays_float32(name):
    given, _ = arguments(name)
    single = {key: value.astype(np.float32) for key, value in given.items()}
    actual = as_tuple(getattr(ops, name)(**single | {"signal_variance": 1.3}))
    assert {result.dtype for result in actual} == {np.dtype(np.float32)}
    assert_all_close(actual, expected(name, given), 1e-5)


def misaligned(array):
    moved = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def read_only(array):
    return np.broadcast_to(array, array.shape)


@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=0)[::2],
        lambda a: np.repeat(a, 2, axis=-1)[..., ::2],
        lambda a: a[::-1].copy()[::-1],
        np.ndarray.tolist,
        misaligned,
        read_only,
    ],
)
def test_any_layout_gives_the_same_bits(layout, device):
    given, _ = arguments("rbf_statistics")
    changed = {key: layout(value) if value.ndim else value for key, value in given.items()}
    wanted = ops.rbf_statistics(**given, device=device)
    assert_all_close(ops.rbf_statistics(**changed, device=device), wanted, 0)


def test_none_leaves_an_argument_out():
    given, _ = arguments("rbf_psi")
    points = given | {"variance": None}
    assert_all_close(
        ops.rbf_psi(**points), expected("rbf_psi", given | {"variance": np.zeros((N, Q))})
    )
    gradients = ops.rbf_psi_vjp(**points, d_psi0=np.ones(N), d_psi1=None, d_psi2=None)
    assert gradients[1] is None
    assert gradients[4] == N


@pytest.mark.parametrize("d_psi2", [None, np.ones((M, M))])
def test_values_and_gradients_at_once_are_those_of_two_calls(d_psi2, device):
    given, _ = arguments("rbf_psi")
    cotangents = {"d_psi0": None, "d_psi1": np.ones((N, M)), "d_psi2": d_psi2}
    wanted = (*ops.rbf_psi(**given), *ops.rbf_psi_vjp(**given, **cotangents))
    assert_all_close(ops.rbf_psi_and_vjp(**given, **cotangents, device=device), wanted)


def test_no_rows_give_empty_sums():
    given, _ = arguments("rbf_psi")
    actual = ops.rbf_psi(**given | {"mean": np.empty((0, Q)), "variance": np.empty((0, Q))})
    assert_all_close(actual, (np.empty(0), np.empty((0, M)), np.zeros((M, M))), 0)


def test_row_major_inputs_are_not_copied():
    mean, variance, *kernel = large_arguments(40_000)
    tracemalloc.start()
    results = ops.rbf_psi(mean[::2], read_only(variance[::2]), *kernel)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak - sum(result.nbytes for result in results) < mean.nbytes / 100


class ForeignArray:
    """An array of a library that offers nothing but DLPack."""

    def __init__(self, array):
        self._array = array

    def __dlpack__(self, **keywords):
        return self._array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


def test_dlpack_alone_is_enough():
    given, _ = arguments("rbf_psi")
    foreign = {key: ForeignArray(value.copy(order="F")) for key, value in given.items()}
    assert_all_close(ops.rbf_psi(**foreign), expected("rbf_psi", given))


@pytest.mark.parametrize("library", ["cupy", "jax.numpy"])
def test_other_libraries_get_their_own_arrays_back(library):
    xp = pytest.importorskip(library)
    given, _ = arguments("rbf_psi")
    theirs = {key: xp.asarray(value, dtype="float32") for key, value in given.items()}
    actual = ops.rbf_psi(**theirs)
    assert {type(result) for result in actual} == {type(theirs["mean"])}
    assert actual[2].__dlpack_device__() == theirs["mean"].__dlpack_device__()
    assert_all_close(tuple(np.array(r.tolist()) for r in actual), expected("rbf_psi", given), 1e-5)


@pytest.mark.parametrize(("name", "key"), [(n, key) for n in INPUTS for key in INPUTS[n]])
def test_wrong_types_and_shapes_are_refused_by_name(name, key):
    given, _ = arguments(name)
    value = given[key]
    wrong_types = [value.astype(t) for t in (np.float16, int, complex, object, ">f8")]
    for wrong in [*wrong_types, "text", ["text"], [[1.0], []], object()]:
        with pytest.raises(TypeError, match=rf"^{key}\b"):
            getattr(ops, name)(**given | {key: wrong})
    with pytest.raises(ValueError, match=rf"^{key}\b"):
        getattr(ops, name)(**given | {key: value[None, None]})
    # Some arguments set a size, so that the blame may fall on another that then disagrees.
    sets_size = key in ("y", "inducing_mean")
    if key != "y" or name != "rbf_statistics":
        with pytest.raises(ValueError, match="must have shape" if sets_size else rf"\b{key}\b"):
            getattr(ops, name)(**given | {key: np.ones((*value.shape[:-1], 9))})


@pytest.mark.parametrize("value", [np.nan, np.inf, -1.0])
@pytest.mark.parametrize("key", [*INPUTS["rbf_psi"], "chol"])
def test_values_out_of_range_are_refused_by_name(key, value, device):
    given, _ = arguments("rbf_statistics")
    spoiled = given[key].copy()
    spoiled.flat[-1] = -np.inf if value < 0 and key in ("mean", "inducing") else value
    with pytest.raises(ValueError, match=rf"\b{key} must be finite"):
        ops.rbf_statistics(**given | {key: spoiled}, device=device)
    assert_all_close(ops.rbf_statistics(**given, device=device), expected("rbf_statistics", given))


def test_other_mistakes_are_refused_by_name():
    given, _ = arguments("rbf_psi")
    with pytest.raises(ValueError, match=r"d_psi1 must have shape \(6, 4\), not \(4, 6\)"):
        ops.rbf_psi_vjp(*given.values(), None, np.ones((M, N)), None)
    with pytest.raises(TypeError, match="inducing"):
        ops.rbf_psi(**given | {"inducing": None})
    for option, error in [("device", "gpu"), ("threads", -1), ("threads", 1.5), ("threads", 10**6)]:
        with pytest.raises(ValueError, match=option):
            ops.rbf_psi(**given, **{option: error})
    with pytest.raises(gplvm.DeviceError, match="cuda:99"):
        ops.rbf_psi(**given, device="cuda:99")

    given, keywords = arguments("rbf_predict", sparse=True)
    pattern = keywords["pattern"]
    for wrong in [
        "pattern",
        pattern._replace(n_columns=-1),
        pattern._replace(columns=pattern.columns + 1),
        pattern._replace(columns=pattern.columns.astype(np.int64)),
        pattern._replace(row_starts=pattern.row_starts[::-1]),
    ]:
        with pytest.raises((TypeError, ValueError), match="pattern"):
            ops.rbf_predict(**given, pattern=wrong)


def test_threads_do_not_disturb_each_other(device):
    given = large_arguments()
    wanted = ops.rbf_psi(*given, device=device)
    with ThreadPoolExecutor(4) as pool:
        for actual in pool.map(lambda _: ops.rbf_psi(*given, device=device), range(12)):
            assert_all_close(actual, wanted, 0)


def psi2_on_two_threads():
    return ops.rbf_psi(*large_arguments(), threads=2)[2]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_use_threads():
    wanted = psi2_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(psi2_on_two_threads).get(timeout=60), wanted)

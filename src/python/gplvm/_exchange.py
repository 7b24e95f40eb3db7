"""How each array library lends its memory to an operation, and gets the results back."""

import sys
import threading
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from gplvm import _core

_DLPACK_CUDA_TYPES = (2, 13)  # Device memory and managed memory.


class Exchange:
    """For NumPy. The native call uses `context`, `on_gpu` and the first three methods."""

    def __init__(self, context: _core.Context, on_gpu: bool, like: Any) -> None:
        self.context = context
        self.on_gpu = on_gpu

    def export(self, array: Any) -> Any:
        """The array or its DLPack capsule, ready for use on the context's stream."""
        return array

    def contiguous(self, name: str, array: Any) -> Any:
        """A row-major copy, for a layout that the kernels cannot read."""
        if self.on_gpu and not isinstance(array, np.ndarray):
            raise ValueError(f"{name} must be in row-major order")
        return np.array(array, order="C")

    def empty(self, shape: Sequence[int], dtype: str) -> Any:
        """Memory for a result."""
        return np.empty(shape, dtype)

    def finish(self, results: tuple[Any, ...]) -> tuple[Any, ...]:
        """The results as the caller's kind of array."""
        return results


class TorchExchange(Exchange):
    """Results come from PyTorch's allocator, and work goes on its current stream."""

    def __init__(self, context: _core.Context, on_gpu: bool, like: Any) -> None:
        super().__init__(context, on_gpu, like)
        torch = sys.modules["torch"]
        self._to_dlpack = torch.utils.dlpack.to_dlpack  # Adds no wait between streams.
        self._tensor = torch.Tensor
        device = like.device if on_gpu else "cpu"
        self._new_empty = {
            name: torch.empty(0, dtype=getattr(torch, name), device=device).new_empty
            for name in ("float32", "float64")
        }

    def export(self, array: Any) -> Any:
        if not isinstance(array, self._tensor):
            return array
        if array.is_neg():
            raise BufferError("DLPack would lose a lazy negation; call resolve_neg() first")
        return self._to_dlpack(array)

    def contiguous(self, name: str, array: Any) -> Any:
        if isinstance(array, self._tensor):
            return array.new_empty(array.shape).copy_(array.detach())
        return super().contiguous(name, array)

    def empty(self, shape: Sequence[int], dtype: str) -> Any:
        return self._new_empty[dtype](shape)


class DlpackExchange(Exchange):
    """For any other library, such as CuPy or JAX. Work goes on the legacy default stream."""

    def __init__(self, context: _core.Context, on_gpu: bool, like: Any) -> None:
        super().__init__(context, on_gpu, like)
        if hasattr(like, "__array_namespace__"):
            library = like.__array_namespace__()
        else:
            library = sys.modules.get(type(like).__module__.partition(".")[0])
        self._from_dlpack = getattr(library, "from_dlpack", lambda array: array)

    def export(self, array: Any) -> Any:
        return array if _gpu_of(array) is None else array.__dlpack__(stream=1)

    def contiguous(self, name: str, array: Any) -> Any:
        on_host = not isinstance(array, np.ndarray) and _gpu_of(array) is None
        return super().contiguous(name, np.from_dlpack(array) if on_host else array)

    def empty(self, shape: Sequence[int], dtype: str) -> Any:
        if self.on_gpu:
            return _core.device_array(self.context, shape, dtype)
        return super().empty(shape, dtype)

    def finish(self, results: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(None if array is None else self._from_dlpack(array) for array in results)


def _gpu_of(array: Any) -> int | None:
    kind, index = array.__dlpack_device__() if hasattr(array, "__dlpack_device__") else (0, 0)
    return int(index) if kind in _DLPACK_CUDA_TYPES else None


def _locate(array: Any) -> tuple[type[Exchange], int | None, int | None]:
    """The array's kind of exchange, with its GPU and stream if it has them."""
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack__"):
        return Exchange, None, None
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(array, torch.Tensor):
        if not array.is_cuda:
            return TorchExchange, None, None
        index = array.get_device()
        return TorchExchange, index, torch.cuda.current_stream(index).cuda_stream
    gpu = _gpu_of(array)
    return DlpackExchange, gpu, None if gpu is None else 0


def open_context(device: str, threads: int, stream: int | None = None) -> _core.Context:
    """A context, or an error that names the wrong argument."""
    if not isinstance(threads, Integral) or not 0 <= threads < 2**31:
        raise ValueError(f"threads must be a whole number from 0 upwards, not {threads!r}")
    return _core.Context(device, int(threads), stream)


class _OpenExchanges(threading.local):
    """One thread's. They are kept because a context holds the workspace that calls reuse."""

    def __init__(self) -> None:
        self.by_setting: dict[tuple[Any, ...], Exchange] = {}


_open = _OpenExchanges()


def run(
    operation: "_core.Operation",
    arguments: dict[str, Any],
    first: str,
    device: str | None = None,
    threads: int = 0,
    wait: bool = True,
) -> tuple[Any, ...]:
    """Runs a native operation where the argument named `first` is."""
    like = arguments[first]
    kind, gpu, stream = _locate(like)
    setting = (type(like), gpu, stream, device, threads)
    exchange = _open.by_setting.get(setting)
    if exchange is None:
        home = "cpu" if gpu is None else f"cuda:{gpu}"
        if gpu is not None and device is not None and str(device) not in ("cuda", home):
            raise ValueError(f"device is {device!r}, but {first} is on {home}")
        chosen = home if device is None or gpu is not None else str(device)
        exchange = kind(open_context(chosen, threads, stream), gpu is not None, like)
        _open.by_setting[setting] = exchange
    # Only PyTorch is known to keep its memory in step with our stream.
    return exchange.finish(operation(exchange, arguments, bool(wait) or kind is not TorchExchange))

"""The native module, which src/python/*.cpp define."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gplvm._exchange import Exchange

Floats: TypeAlias = NDArray[np.float64]
Gaussians: TypeAlias = tuple[Floats, Floats]
Operation: TypeAlias = Callable[[Exchange, dict[str, Any], bool], tuple[Any, ...]]

version: str

class FileError(OSError): ...
class DeviceError(RuntimeError): ...
class NumericalError(ArithmeticError): ...

class Context:
    def __init__(self, device: str, threads: int, stream: int | None = None) -> None: ...

class Data:
    @staticmethod
    def dense(values: NDArray[Any], weights: Floats | None) -> Data: ...
    @staticmethod
    def sparse(
        cols: int,
        row_starts: NDArray[np.int64],
        columns: NDArray[np.int32],
        values: Floats,
        absent_is_zero: bool,
        /,
    ) -> Data: ...

class Latents:
    def __init__(self, mean: Floats, variance: Floats | None) -> None: ...

class Model:
    column_names: list[str]
    @property
    def labels(self) -> dict[str, list[str]]: ...
    @staticmethod
    def load(path: str | PathLike[str], /) -> Model: ...
    def save(self, path: str | PathLike[str], /) -> None: ...
    def array(self, name: str, /) -> Floats: ...
    def device_for(self, asked: str, rows: int, entries: int, transforms: bool, /) -> str: ...
    def transform(self, context: Context, data: Data, /) -> Gaussians: ...
    def decode(self, context: Context, latents: Latents, /) -> Gaussians: ...
    def predict(
        self, context: Context, latents: Latents, positions: NDArray[np.int64], /
    ) -> Gaussians: ...
    def impute(self, context: Context, latents: Latents, data: Data, /) -> Gaussians: ...
    def nlpd_per_row(self, context: Context, latents: Latents, data: Data, /) -> float: ...

def fit(
    data: Data, options: dict[str, str], report: Callable[[int, int, float], None], /
) -> tuple[Model, dict[str, Any], BaseException | None]: ...
def read_table(path: str | PathLike[str], **options: Any) -> dict[str, Any]: ...
def cuda_devices() -> list[str]: ...
def device_array(context: Context, shape: Sequence[int], dtype: str, /) -> Any: ...

rbf_kernel: Operation
rbf_kernel_vjp: Operation
rbf_psi: Operation
rbf_psi_vjp: Operation
rbf_row_psi2: Operation
rbf_row_psi2_vjp: Operation
rbf_statistics: Operation
rbf_statistics_vjp: Operation
rbf_weighted_statistics: Operation
rbf_weighted_statistics_vjp: Operation
rbf_predict: Operation
rbf_predict_vjp: Operation
gaussian_expected_log_likelihood: Operation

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
    def set_fact(self, name: str, values: Floats, /) -> None: ...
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
    def __init__(
        self,
        mean: Floats,
        variance: Floats | None,
        covariance: Floats | None = None,
        offset: Floats | None = None,
    ) -> None: ...

class Model:
    column_names: list[str]
    @property
    def choices(self) -> dict[str, Any]: ...
    @property
    def labels(self) -> dict[str, list[str]]: ...
    @staticmethod
    def load(path: str | PathLike[str], /) -> Model: ...
    def save(self, path: str | PathLike[str], /) -> None: ...
    def array(self, name: str, /) -> Floats: ...
    def device_for(self, asked: str, rows: int, entries: int, transforms: bool, /) -> str: ...
    def transform(
        self, context: Context, data: Data, /
    ) -> tuple[Floats, Floats, Floats, Floats]: ...
    def decode(self, context: Context, latents: Latents, variances: bool, /) -> Gaussians: ...
    def predict(
        self, context: Context, latents: Latents, positions: NDArray[np.int64], /
    ) -> Gaussians: ...
    def impute(
        self, context: Context, latents: Latents, data: Data, variances: bool, /
    ) -> Gaussians: ...
    def nlpd_per_row(self, context: Context, latents: Latents, data: Data, /) -> float: ...

class Regressor:
    def __init__(self, context: Context, model: Model | dict[str, Any], /) -> None: ...
    def mean(self, points: Latents, /) -> Floats: ...
    def predict(self, points: Latents, noise: bool, /) -> Gaussians: ...
    def covariance(self, points: Floats, noise: bool, /) -> Floats: ...
    def sample(self, points: Floats, count: int, seed: int, noise: bool, /) -> Floats: ...
    def gradient(self) -> Floats: ...

def fit_regression(
    inputs: Latents,
    outputs: Data,
    options: dict[str, str],
    start: dict[str, Any],
    frozen: bool,
    report: Callable[[int, int, float], None],
    /,
) -> tuple[Model | dict[str, Any], dict[str, Any], BaseException | None]: ...
def sample_prior(
    context: Context, kernel: dict[str, Any], points: Floats, count: int, seed: int, /
) -> Floats: ...
def fit(
    data: Data,
    options: dict[str, str],
    start: dict[str, Floats],
    report: Callable[[int, int, float], None],
    /,
) -> tuple[Model, dict[str, Any], BaseException | None]: ...
def read_table(path: str | PathLike[str], **options: Any) -> dict[str, Any]: ...
def device_for_pca(asked: str, rows: int, columns: int, kernel: bool, /) -> str: ...
def fit_pca(context: Context, data: Data, count: int, /) -> dict[str, Any]: ...
def pca_transform(context: Context, fitted: dict[str, Any], data: Data, /) -> Floats: ...
def ppca_posterior(
    context: Context, fitted: dict[str, Any], data: Data, /
) -> tuple[Floats, Floats, Floats]: ...
def fit_kernel_pca(
    context: Context, data: Floats, count: int, kernel: dict[str, Any], /
) -> dict[str, Any]: ...
def kernel_pca_transform(context: Context, fitted: dict[str, Any], data: Floats, /) -> Floats: ...
def cuda_devices() -> list[str]: ...
def device_array(context: Context, shape: Sequence[int], dtype: str, /) -> Any: ...

rbf_kernel: Operation
rbf_kernel_vjp: Operation
rbf_psi: Operation
rbf_psi_vjp: Operation
rbf_psi_and_vjp: Operation
rbf_row_psi2: Operation
rbf_row_psi2_vjp: Operation
rbf_statistics: Operation
rbf_statistics_vjp: Operation
rbf_weighted_statistics: Operation
rbf_weighted_statistics_vjp: Operation
rbf_predict: Operation
rbf_predict_vjp: Operation
gaussian_expected_log_likelihood: Operation

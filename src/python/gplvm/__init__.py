"""Gaussian process latent variable models on fused CPU and CUDA kernels.

`GPLVM` is a scikit-learn estimator, and `gplvm.ops` has the operations that it is built on.
`gplvm.torch`, `gplvm.gpy` and `gplvm.plot` need the extras of the same names.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gplvm import ops
from gplvm._core import DeviceError, FileError, NumericalError, cuda_devices
from gplvm._core import version as __version__
from gplvm._files import Table, read_table

if TYPE_CHECKING:
    from gplvm._estimator import GPLVM
    from gplvm._pca import PCA, PPCA, KernelPCA
    from gplvm._regressor import GPRegressor

__all__ = [
    "GPLVM",
    "PCA",
    "PPCA",
    "DeviceError",
    "FileError",
    "GPRegressor",
    "KernelPCA",
    "NumericalError",
    "Table",
    "__version__",
    "cuda_devices",
    "ops",
    "read_table",
]


def __getattr__(name: str) -> Any:
    # scikit-learn, like each of the extras, takes a second or more to import.
    if name == "GPLVM":
        return import_module("gplvm._estimator").GPLVM
    if name == "GPRegressor":
        return import_module("gplvm._regressor").GPRegressor
    if name in ("PCA", "PPCA", "KernelPCA"):
        return getattr(import_module("gplvm._pca"), name)
    if name in ("gpy", "plot", "torch"):
        return import_module(f"gplvm.{name}")
    raise AttributeError(f"module 'gplvm' has no attribute {name!r}")

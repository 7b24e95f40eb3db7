"""The other libraries. A peer's module yields ways to do the work from `variants(problem)`."""

from dataclasses import dataclass
from importlib.util import find_spec


@dataclass(frozen=True)
class Peer:
    module: str
    packages: tuple[str, ...]
    runs_on_gpu: bool = True


PEERS = {
    "jax": Peer("with_jax", ("jax", "jaxlib")),
    "torch-compile": Peer("with_torch", ("torch",)),
    "torch": Peer("with_torch", ("torch",)),
    "keops": Peer("with_keops", ("pykeops", "torch")),
    "gpflow": Peer("with_gpflow", ("gpflow", "tensorflow"), runs_on_gpu=False),
    "gpy": Peer("with_gpy", ("GPy", "threadpoolctl"), runs_on_gpu=False),
    "gpytorch-float64": Peer("with_gpytorch", ("gpytorch", "torch")),
    "gpytorch-float32": Peer("with_gpytorch", ("gpytorch", "torch")),
}


def why_unavailable(name: str, device: str) -> str | None:
    peer = PEERS[name]
    if device != "cpu" and not peer.runs_on_gpu:
        return "it runs on the CPU only"
    absent = [package for package in peer.packages if find_spec(package) is None]
    return f"{absent[0]} is not installed" if absent else None

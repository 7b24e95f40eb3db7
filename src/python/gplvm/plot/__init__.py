"""Pictures of a fitted `gplvm.GPLVM`, on matplotlib.

Each function draws into the axes or figure that it is given, or makes its own, and returns it.
`python -m gplvm.plot MODEL.npz` writes `overview` to a file, and with BENCH.json `bench_sweeps`.
"""

from gplvm._extras import needs_extra

with needs_extra("plot"):
    from gplvm.plot._latents import latent_map
    from gplvm.plot._overview import overview
    from gplvm.plot._reconstructions import reconstructions
    from gplvm.plot._sweeps import bench_sweeps
    from gplvm.plot._training import elbo_trace, relevance_bars

__all__ = [
    "bench_sweeps",
    "elbo_trace",
    "latent_map",
    "overview",
    "reconstructions",
    "relevance_bars",
]

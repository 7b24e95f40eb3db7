"""These tests run against the installed package."""

import os

import numpy as np
import pytest

import gplvm

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not gplvm.cuda_devices():
        pytest.skip("there is no GPU")
    return request.param


@pytest.fixture
def waves():
    """60 x 6, on a curve with a little noise."""
    noise = np.random.default_rng(0).normal(scale=0.02, size=(60, 6))
    return np.sin(np.linspace(0, 3, 60)[:, None] + np.arange(6)) + noise

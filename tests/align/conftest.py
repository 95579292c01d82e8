import numpy as np
import pytest
import torch

from scgraphtransfer._runtime import Runtime


@pytest.fixture
def runtime():
    return Runtime.start(device="cpu", backend="torch")


@pytest.fixture
def centres():
    """Five types in eight dimensions."""
    return 5 * torch.eye(5, 8)


@pytest.fixture
def draw(centres, runtime):
    """Draw so many cells of each type, with unit noise, and give their types."""

    def draw(*sizes):
        labels = torch.tensor(np.repeat(np.arange(len(sizes)), sizes))
        return centres[labels] + runtime.normal(len(labels), centres.shape[1]), labels

    return draw

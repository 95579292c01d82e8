import numpy as np
import pytest
import torch

from scgraphtransfer._embed import Cells
from scgraphtransfer._runtime import Runtime


@pytest.fixture
def runtime():
    return Runtime.start(device="cpu", backend="torch")


@pytest.fixture
def cells_at():
    """Make cells from their coordinates. Other fields are as given, or say nothing."""

    def cells_at(points, **given):
        ones, zeros = torch.ones(len(points)), torch.zeros(len(points), 1)
        fields = {"depth": ones, "n_features": ones, "peak_scores": zeros, "marker_fit": zeros}
        return Cells(points, **fields | {"n_shared": points.shape[1]} | given)

    return cells_at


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

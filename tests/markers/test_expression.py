import numpy as np
import pytest
import torch
from scipy.sparse import csr_array

from scgraphtransfer._markers import Markers, marker_prior

EVERY_GENE = np.ones(300, bool)


@pytest.fixture
def markers():
    """Each of three types raises its own 30 genes, and a fourth has no cells."""
    levels = torch.rand(300, generator=torch.Generator().manual_seed(0))
    profiles = levels + 2 * (torch.arange(300) // 30 == torch.arange(4)[:, None])
    return Markers.of(profiles, profiles, torch.tensor([True, True, True, False]))


def test_markers_are_genes_that_a_type_with_cells_raises(markers):
    assert markers.is_marker[:90].view(3, 30).sum(1).min() >= 20
    assert not markers.is_marker[90:].any()


def test_scores_are_correlations_over_the_measured_markers(markers):
    rng = np.random.default_rng(0)
    logs, measured = rng.poisson(0.7, (5, 300)).astype(np.float32), rng.random(300) < 0.6
    used = measured & markers.is_marker.numpy()
    expected = np.corrcoef(logs[:, used], markers.profiles[:, used])[:5, 5:]
    np.testing.assert_allclose(markers.correlations(csr_array(logs), measured), expected, atol=1e-4)


def test_a_cell_without_contrast_favours_no_type(markers):
    logs = csr_array(np.array([np.zeros(300), np.full(300, 3.3)], np.float32))
    assert markers.correlations(logs, EVERY_GENE).abs().max() < 1e-3


def test_a_small_gap_counts_for_less_than_its_share_of_a_large_one():
    best, small, large = marker_prior(torch.tensor([[0.8, 0.79, 0.4]]), 80)[0]
    assert best == 0
    assert large < 200 * small < 0

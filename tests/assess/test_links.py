import numpy as np
import torch
from scipy.sparse import csr_array
from torch.testing import assert_close

from scgraphtransfer._assess import ReconstructedLinks, _links, peak_weights
from scgraphtransfer._runtime import Runtime


def test_density_and_weight_are_those_of_the_dense_reconstructed_graph(monkeypatch):
    monkeypatch.setattr(_links, "_BLOCK_ENTRIES", 200)
    reference, query = torch.randn(2, 40, 3, generator=torch.Generator().manual_seed(0))
    labels = torch.arange(40) % 2
    density, weight = ReconstructedLinks(reference, labels)(query)
    for label in range(2):
        links = (query @ reference[labels == label].T).sigmoid()
        assert_close(density[:, label], (links > 0.5).float().mean(1))
        assert_close(weight[:, label], links.where(links > 0.5, torch.nan).nanmean(1).nan_to_num())
    assert not density[:, 2].any()
    assert not weight[:, 2].any()


def test_rescaled_links_are_to_the_own_type_whatever_the_offset_of_the_logits():
    labels = torch.arange(30) % 3
    logits = 4 * torch.eye(3)[labels] + 20
    assert ReconstructedLinks(logits, labels)(logits)[0].min() == 1
    assert_close(ReconstructedLinks.rescaled(logits, labels)(logits)[0], torch.eye(3)[labels])


def test_peak_weights_are_fold_changes_at_equal_depth():
    labels = np.arange(6000) % 2
    rates = np.outer(np.where(labels, 0.2, 0.1), np.ones(200))
    rates[labels == 0, 0] *= 4
    rates[:, -1] = 0
    counts = csr_array((np.random.default_rng(0).random(rates.shape) < rates).astype(np.float32))
    weights = peak_weights(counts, torch.eye(2)[labels], Runtime.start(device="cpu", backend="torch"))
    np.testing.assert_allclose(weights[0], [2, -2], atol=0.25)
    assert weights[1:].abs().max() < 0.5
    assert not weights[-1].any()

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.distributions import Normal, kl_divergence
from torch.nn import functional
from torch.testing import assert_close

from scgraphtransfer import Recipe
from scgraphtransfer._train._losses import cross_entropy, kullback_leibler, label_targets, query_losses, reconstruction


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("balance", [0, 0.5, 1])
def test_cross_entropy_weighs_types_by_size_and_leaves_out_unlabelled_cells(balance):
    labels, logits = torch.tensor([0, 0, 0, 0, 2, -1, 2]), normal(7, 3)
    weights = torch.tensor([4.0, 1.0, 2.0]) ** -balance  # No cell is of type 1.
    expected = functional.cross_entropy(logits, labels, weights, ignore_index=-1)
    assert_close(cross_entropy(logits, label_targets(labels, 3, balance)), expected)


def test_query_losses_follow_their_formulas():
    logits, soft_labels, evidence = normal(6, 3), normal(6, 3, seed=1).softmax(1), normal(6, 3, seed=2)
    data = SimpleNamespace(soft_labels=soft_labels, evidence=evidence)
    expected = {
        "soft_label": functional.cross_entropy(logits, soft_labels),
        "likelihood": -(logits.softmax(1) * evidence.exp()).sum(1).log().mean(),
    }
    assert_close(query_losses(logits, data, Recipe(soft_label_weight=1, likelihood_weight=1)), expected)
    assert query_losses(logits, data, Recipe(soft_label_weight=0, likelihood_weight=0)) == {}


def test_kullback_leibler_is_that_from_a_standard_normal():
    mean, log_sd = normal(6, 3), normal(6, 3, seed=1)
    expected = kl_divergence(Normal(mean, log_sd.exp()), Normal(0, 1)).sum(1).mean()
    assert_close(kullback_leibler(mean, log_sd), expected)


def test_sampled_reconstruction_is_unbiased_for_the_dense_formula(edges, runtime):
    graph = runtime.graph(edges)
    # Linked cells are made alike. Otherwise, counting edges among the random pairs would cause no bias to detect.
    embedding = 2 * graph.mean(normal(edges.shape[0], 6))
    linked = torch.as_tensor(edges.toarray() + np.eye(edges.shape[0]) > 0)
    products = (embedding @ embedding.T).double()
    dense = -(functional.logsigmoid(products[linked]).mean() + functional.logsigmoid(-products[~linked]).mean()) / 2

    draws = torch.stack([reconstruction(embedding, graph, runtime.generator) for _ in range(1000)])
    standard_error = draws.std() / len(draws) ** 0.5
    assert abs(draws.mean() - dense) < 4 * standard_error < 0.05 * dense

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array, eye_array
from torch.testing import assert_close

from scgraphtransfer import Recipe
from scgraphtransfer._align import ActivitySpace, CountEvidence, second_round, smoothed
from scgraphtransfer._align._alignment import N_HOPS
from scgraphtransfer._embed import Moments, effective_counts, root_shares, shares
from scgraphtransfer._match import Genes

LABELS = np.arange(300) % 3
MEMBERS = torch.eye(3)[LABELS]
GENES = Genes(np.array([f"gene{number}" for number in range(600)]))


def counts_of(fold_change, rate, seed):
    """Each type raises its own 60 genes, and each gene has a level of its own."""
    rng = np.random.default_rng(seed)
    rates = rate * rng.lognormal(0, 0.5, 600) * np.where(np.arange(600) // 60 == LABELS[:, None], fold_change, 1)
    return csr_array(rng.poisson(rates).astype(np.float32))


def accuracy(scores):
    return np.mean(scores.argmax(1).numpy() == LABELS)


def test_fold_changes_carry_over_although_levels_do_not(runtime, cells_at):
    moments, activity = Moments.of(root_shares(counts_of(6, 1, 0)), LABELS, 3), counts_of(2.5, 0.2, 1)
    space = ActivitySpace.fit(moments, eye_array(600, format="csr", dtype="f"), activity, np.zeros((600, 0)), runtime)
    points = runtime.sparse(shares(activity)) @ space.loadings - space.origin
    assert accuracy(-torch.cdist(points, space.expected.centres)) > 0.9

    cells = cells_at(points, depth=runtime.tensor(activity.sum(1)))
    evidence = CountEvidence.fit(cells, MEMBERS, space.expected, space.noise, Recipe.tuned("atac"))
    assert accuracy(evidence(cells)) > 0.95
    assert not evidence(cells_at(points, depth=torch.zeros(300))).any()


def test_smoothing_pools_counts_so_that_deep_cells_weigh_more(runtime, cells_at):
    edges = np.random.default_rng(0).random((30, 30)) < 0.2
    around = edges + np.eye(30)
    points, depth = runtime.normal(30, 5), torch.arange(30.0)
    steps = torch.matrix_power(runtime.tensor(around / around.sum(1, keepdims=True)), N_HOPS) * depth
    found = smoothed(cells_at(points, depth=depth, n_shared=3), runtime.graph(csr_array(edges.astype(np.float32))))
    assert_close(found, steps @ points[:, :3] / steps.sum(1, keepdim=True))


def test_the_second_round_corrects_the_first(runtime):
    counts = counts_of(4, 0.1, 0)
    first = torch.cat([MEMBERS[:60].roll(1, 1), MEMBERS[60:]])
    assert accuracy(second_round(counts, GENES, first, runtime)[1]) > 0.95


def test_the_second_round_does_not_confirm_labels_that_mean_nothing(runtime):
    counts = counts_of(1, 0.1, 0)
    projection, left_out = second_round(counts, GENES, MEMBERS, runtime)
    scores, depth = projection.of(GENES, runtime)(counts)
    assert accuracy(effective_counts(depth) * scores) > 0.8
    assert accuracy(left_out) == pytest.approx(1 / 3, abs=0.12)

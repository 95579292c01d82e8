import numpy as np
import torch
from scipy.sparse import csr_array
from sklearn.feature_selection import f_classif

from scgraphtransfer._embed import Moments, anova_genes, marker_genes, root_shares, variable_genes, without_batches


def test_moments_are_those_of_each_type_and_an_empty_type_has_no_weight(counts, labels):
    moments, groups = Moments.of(counts, labels, 4), [counts.toarray()[labels == label] for label in range(3)]
    assert moments.sizes.tolist() == [150, 120, 30, 0]
    assert moments.weights[3] == 0
    np.testing.assert_allclose(moments.means[:3], [group.mean(0) for group in groups], rtol=1e-5)
    np.testing.assert_allclose(moments.variances, moments.weights[:3] @ [group.var(0) for group in groups], rtol=1e-4)


def test_a_batch_that_is_commoner_in_one_type_is_not_taken_for_the_type():
    labels = np.repeat([0, 1], 2000)
    batches = (np.random.default_rng(0).random(4000) < np.where(labels, 0.8, 0.2)).astype(int)
    values = (1 + labels + 5 * batches)[:, None].astype(np.float32)
    assert np.diff(Moments.of(csr_array(values), labels, 2).means[:, 0]) > 3.5
    np.testing.assert_allclose(np.diff(Moments.of(csr_array(values), labels, 2, batches).means[:, 0]), 1, atol=0.1)
    corrected = without_batches(torch.tensor(values), torch.eye(2)[labels], batches)[:, 0]
    assert (corrected - torch.tensor(labels)).std() < 0.05


def test_anova_takes_the_largest_f_statistics(counts, labels):
    statistics = f_classif(counts.toarray()[:, :-1].astype(float), labels)[0]
    assert set(anova_genes(counts, labels, 50)) == set(np.argsort(-statistics)[:50])


def test_a_rare_type_gets_markers_too_and_only_usable_ones(counts, labels):
    genes = marker_genes(Moments.of(root_shares(counts), labels, 3), np.arange(200) % 2 == 0, 12)
    assert len(genes) == 12
    assert not (genes % 2).any()
    assert genes.max() < 30
    assert np.bincount(genes // 10, minlength=3).min() >= 2


def test_variable_genes_vary_beyond_their_mean_at_every_level():
    rng = np.random.default_rng(0)
    rates = np.tile(np.geomspace(0.3, 30, 400), (500, 1))
    rates[:, 10::40] *= rng.choice([0.1, 1.9], (500, 10))
    assert variable_genes(csr_array(rng.poisson(rates).astype(np.float32)), 10).tolist() == list(range(10, 400, 40))

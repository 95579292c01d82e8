import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from scipy.stats import zscore

from scgraphtransfer import _embed

DENSE = np.array([[1, 0, 3], [0, 0, 0], [2, 5, 1]], np.float32)
SHARES = DENSE / [[4], [1], [8]]


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (_embed.shares, SHARES),
        (_embed.root_shares, np.sqrt(SHARES)),
        (_embed.log_normalise, np.log1p(1e4 * SHARES)),
        (_embed.binarise, DENSE > 0),
        (_embed.tf_idf, np.log1p(1e4 * SHARES * 3 / DENSE.sum(0))),
    ],
)
def test_each_normalisation_is_its_dense_statement_and_leaves_the_counts(function, expected):
    counts = csr_array(DENSE)
    np.testing.assert_allclose(function(counts).toarray(), expected, rtol=1e-5)
    np.testing.assert_array_equal(counts.toarray(), DENSE)


def test_shares_may_be_of_other_totals():
    np.testing.assert_allclose(_embed.shares(csr_array(DENSE), np.full(3, 10, np.float32)).toarray(), DENSE / 10)


def test_scaling_caps_outliers_and_zeroes_constant_genes():
    values = torch.stack([torch.arange(400.0), torch.ones(400), torch.eye(400)[0]], 1)
    scaled = _embed.scale(values)
    np.testing.assert_allclose(scaled[:, 0], zscore(values[:, 0].numpy(), ddof=1), atol=1e-5)
    assert not scaled[:, 1].any()
    assert scaled[0, 2] == 10


def test_effective_counts_start_as_the_depth_and_level_off():
    none, few, many, more = _embed.effective_counts(torch.tensor([0, 2, 1e5, 1e6]))[:, 0].tolist()
    assert none == 0
    assert few == pytest.approx(2, rel=0.05)
    assert many < more < 1.05 * many

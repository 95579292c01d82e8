import pytest
import torch
from torch.testing import assert_close

from scgraphtransfer._linalg import (
    group_means,
    one_hot,
    orthonormal_outside,
    softmax,
    top_eigenvectors,
    unit_rows,
    whitening,
)

TOLERANCE = {"rtol": 1e-3, "atol": 1e-3}


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def test_top_eigenvectors_are_those_of_a_dense_decomposition():
    points = normal(400, 120) * 0.9 ** torch.arange(120) @ torch.linalg.qr(normal(120, 120, seed=1)).Q
    matrix = points.T @ points
    values, vectors = top_eigenvectors(matrix.matmul, normal(120, 10, seed=2), n_vectors=5, n_rounds=5)
    expected_values, expected_vectors = (part.flip(-1)[..., :5] for part in torch.linalg.eigh(matrix))
    assert_close(values, expected_values, **TOLERANCE)
    assert_close((vectors.T @ expected_vectors).abs(), torch.eye(5), **TOLERANCE)


@pytest.mark.parametrize("rank", [0, 3])
def test_top_eigenvectors_stop_at_the_rank(rank):
    factor = normal(40, rank)
    matrix = factor @ factor.T
    values, vectors = top_eigenvectors(matrix.matmul, normal(40, 8, seed=1), n_vectors=6, n_rounds=4)
    assert vectors.shape == (40, rank)
    assert_close(vectors * values @ vectors.T, matrix, **TOLERANCE)


def test_orthonormal_outside_spans_only_what_is_new():
    basis, new = torch.linalg.qr(normal(30, 4)).Q, normal(30, 2, seed=1)
    block = torch.cat([new, new[:, :1] + basis[:, :1], basis[:, 1:2]], 1)
    whole = torch.cat([basis, orthonormal_outside(block, basis)], 1)
    assert_close(whole.T @ whole, torch.eye(6))
    assert_close(whole @ whole.T @ block, block)


def test_whitening_gives_unit_covariance():
    points = normal(200, 5) @ normal(5, 5, seed=1)
    assert_close((points @ whitening(points.T.cov(), ridge=0)).T.cov(), torch.eye(5), **TOLERANCE)


@pytest.mark.parametrize("covariance", [torch.ones(3, 3), torch.zeros(3, 3)], ids=["singular", "zero"])
def test_whitening_of_a_degenerate_covariance_is_finite(covariance):
    assert whitening(covariance).isfinite().all()


def test_group_means_leave_out_negative_codes_and_give_an_empty_group_zero():
    means = group_means(torch.tensor([[1.0], [3.0], [100.0], [5.0]]), one_hot(torch.tensor([0, 0, -1, 2]), 3))
    assert_close(means, torch.tensor([[2.0], [0.0], [5.0]]))


def test_unit_rows_keep_a_row_of_zeros():
    assert_close(unit_rows(torch.tensor([[3.0, 4.0], [0.0, 0.0]])), torch.tensor([[0.6, 0.8], [0.0, 0.0]]))


def test_softmax_is_over_rows_and_has_no_denormal_numbers():
    logits = 40 * normal(50, 4)
    probabilities = softmax(logits)
    assert_close(probabilities, logits.softmax(1))
    assert probabilities[probabilities > 0].min() >= torch.finfo(torch.float32).tiny

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.testing import assert_close

from scgraphtransfer._linalg import SparseMatrix, row_sums, with_values

CUDA = pytest.param(
    "cuda", marks=[pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")]
)


@pytest.fixture(params=[0.4, 0], ids=["sparse", "empty"])
def values(request):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(9, 6)) * (rng.random((9, 6)) < request.param)
    values[[0, -1]] = values[:, -1] = 0
    return values.astype(np.float32)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_product_and_gradient_are_those_of_the_dense_matrix(values, index_type, device):
    matrix = csr_array(values)
    matrix.indices, matrix.indptr = matrix.indices.astype(index_type), matrix.indptr.astype(index_type)
    matrix, dense = SparseMatrix(matrix, torch.device(device)), torch.as_tensor(values, device=device)
    factor = torch.arange(18.0, device=device).sin().view(3, 6).T.requires_grad_()
    upstream = torch.arange(27.0, device=device).cos().view(9, 3)

    product = matrix @ factor
    assert_close(product, dense @ factor)
    assert_close(torch.autograd.grad(product, factor, upstream)[0], dense.T @ upstream)
    assert_close(matrix.T @ upstream, dense.T @ upstream)


def test_with_values_scales_rows_and_leaves_the_original(values):
    matrix, factors = csr_array(values), np.arange(len(values))
    changed = with_values(matrix, matrix.data**2, factors)
    np.testing.assert_allclose(changed.toarray(), values**2 * factors[:, None], rtol=1e-6)
    np.testing.assert_array_equal(matrix.toarray(), values)


def test_row_sums(values):
    np.testing.assert_allclose(row_sums(csr_array(values)), values.sum(1), atol=1e-6)

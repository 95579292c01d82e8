import numpy as np
from scipy.stats import zscore

from scgraphtransfer._align import canonical_vectors


def test_canonical_vectors_are_those_of_the_matrix_of_cells_by_cells(runtime):
    programmes = runtime.normal(3, 60)
    first, second = (runtime.normal(n_cells, 3) @ programmes + runtime.normal(n_cells, 60) for n_cells in (80, 50))
    second[:, 0] = 1
    left, right, loadings = canonical_vectors(first, second, 3, runtime)

    a, b = (zscore(values.numpy()[:, 1:], axis=1) for values in (first, second))
    expected_left, _, expected_right = np.linalg.svd(a @ b.T)
    signs = np.sign((left.numpy() * expected_left[:, :3]).sum(0))
    np.testing.assert_allclose(left, signs * expected_left[:, :3], atol=1e-3)
    np.testing.assert_allclose(right, signs * expected_right[:3].T, atol=1e-3)
    assert not loadings[0].any()

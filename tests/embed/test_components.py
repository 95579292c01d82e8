import numpy as np
import pytest
import torch
from scipy.linalg import subspace_angles
from scipy.sparse import csr_array, eye_array
from sklearn.neighbors import NearestCentroid

from scgraphtransfer._embed import (
    Moments,
    Projection,
    Subspace,
    binarise,
    root_shares,
    singular_vectors,
    spectral_loadings,
)
from scgraphtransfer._embed._components import within_group_axes
from scgraphtransfer._match import Genes


def centroid_accuracy(points, labels):
    return NearestCentroid().fit(points, labels).score(points, labels)


def test_singular_vectors_are_those_of_the_dense_matrix(counts, runtime):
    values, vectors = singular_vectors(runtime.sparse(counts), 3, runtime)
    left, expected, _ = np.linalg.svd(counts.toarray(), full_matrices=False)
    np.testing.assert_allclose(values, expected[:3], rtol=1e-3)
    np.testing.assert_allclose(np.abs(vectors.numpy().T @ left[:, :3]), np.eye(3), atol=0.01)


def test_axes_within_groups_ignore_the_differences_between_them(counts, labels, runtime):
    programme = (np.arange(200) // 10 == 5)[:, None].astype(np.float32)
    values = counts.toarray() + np.random.default_rng(1).uniform(0, 4, (300, 1)).astype(np.float32) @ programme.T
    axes = within_group_axes(runtime.sparse(csr_array(values)), runtime.index(labels), 1, runtime)
    assert subspace_angles(axes.numpy(), programme)[0] < 0.3


def test_spectral_loadings_separate_types_and_ignore_a_peak_that_is_never_open(counts, labels, runtime):
    open_peaks = binarise(counts)
    loadings = spectral_loadings(open_peaks, 5, runtime).numpy()
    assert centroid_accuracy(open_peaks @ loadings, labels) > 0.9
    assert not loadings[-1].any()


def test_the_subspace_separates_types(counts, labels, runtime):
    values = root_shares(counts)
    subspace = Subspace.fit(values, labels, Moments.of(values, labels, 3), None, 5, runtime)
    assert centroid_accuracy(subspace.reference.numpy(), labels) == 1
    assert centroid_accuracy(values @ subspace.loadings.numpy(), labels) == 1


def test_reference_cells_get_no_help_from_their_own_labels(runtime):
    """With many genes, projecting the fitted cells separates even labels that mean nothing."""
    values = root_shares(csr_array(np.random.default_rng(0).poisson(1, (200, 2000)).astype(np.float32)))
    labels = np.arange(200) % 4
    subspace = Subspace.fit(values, labels, Moments.of(values, labels, 4), None, 5, runtime)
    assert centroid_accuracy(values @ subspace.loadings.numpy(), labels) > 0.95
    assert centroid_accuracy(subspace.reference.numpy(), labels) < 0.45


@pytest.mark.parametrize("kind", ["root", "open", "linear"])
def test_a_projection_is_its_dense_statement_in_any_order_of_columns(counts, runtime, kind):
    genes, loadings = Genes(np.array([f"gene{number}" for number in range(200)])), runtime.normal(50, 3)
    inputs = eye_array(200, dtype=np.float32, format="csr")[:, :50]
    projection = Projection(genes, inputs, np.ones(200, np.float32), kind, loadings, torch.ones(3))
    dense = counts.toarray() > 0 if kind == "open" else counts.toarray()
    shares = dense[:, :50] / dense.sum(1, keepdims=True)
    expected = (np.sqrt(shares) if kind == "root" else shares) @ loadings.numpy() - 1

    for order in (np.arange(200), np.arange(200)[::-1]):
        points, depth = projection.of(genes.take(order), runtime)(counts[:, order])
        np.testing.assert_allclose(points, expected, atol=1e-4)
        np.testing.assert_array_equal(depth, dense.sum(1))

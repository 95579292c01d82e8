"""Which cells there are, how they are named and in what order."""

import anndata as ad
import numpy as np
import pytest
from scipy import sparse

from .checks import assert_close, assert_refused, assert_same, quietly, transfer

NUMBERS = {"obs": ["confidence", "novelty"], "obsm": ["probabilities", "density", "weight"]}


def assert_valid(result):
    assert result.obs["sgt_label"].notna().all()
    assert all(np.isfinite(getattr(result, slot)[f"sgt_{name}"]).all() for slot in NUMBERS for name in NUMBERS[slot])
    assert np.isfinite(result.obsm["X_sgt"]).all()
    np.testing.assert_allclose(result.obsm["sgt_probabilities"].sum(1), 1, atol=1e-4)


def test_repeated_barcodes(pair):
    query, reference = pair.copies()
    with quietly():
        for adata in (query, reference):
            adata.obs_names = [f"AAAC{i % 50}-1" for i in range(adata.n_obs)]
    assert_same(transfer(query, reference), pair.clean)
    assert_same(transfer(query, reference, copy=True), pair.clean)


def check_order(pair, side):
    order = np.random.default_rng(0).permutation(getattr(pair, side).n_obs)
    result = transfer(*pair.changed(side, lambda adata: adata[order].copy()))
    assert_close(result[pair.query.obs_names], pair.clean)


def test_order_of_cells_with_genes(rna, side):
    check_order(rna, side)


def test_order_of_cells_with_peaks(atac, side):
    check_order(atac, side)


def test_ten_cells(rna):
    cells = slice(0, 490, 49)
    result = transfer(*rna.changed("query", lambda adata: adata[cells].copy()))
    assert result.n_obs == 10
    assert_close(result, rna.clean[cells])


@pytest.mark.parametrize("n_cells", [1, 2, 10])
def test_tiny_queries(pair, n_cells):
    assert_valid(transfer(*pair.changed("query", lambda adata: adata[:n_cells].copy())))


def test_no_cells(pair, side):
    message = {"query": "The query is empty: 0 cells", "reference": "at least two cell types, but it holds none"}
    assert_refused(message[side], *pair.changed(side, lambda adata: adata[:0].copy()))


def with_empty_cells(adata, n_empty=20):
    empty = adata[:n_empty].copy()
    empty.X, empty.obs_names = sparse.csr_matrix(empty.shape, dtype=adata.X.dtype), "empty " + empty.obs_names
    return ad.concat([empty, adata])


@pytest.mark.parametrize("options", [{}, {"method": "scgcn"}], ids=["auto", "scgcn"])
def test_empty_query_cells_are_never_confident(pair, options):
    result = transfer(*pair.changed("query", with_empty_cells), **options)
    assert_valid(result)
    assert "confident" not in result.obs["sgt_reliability"].iloc[:20].tolist()
    assert result.obs["sgt_confident_label"].iloc[:20].isna().all()
    assert_close(result[20:], transfer(*pair.copies(), **options))


def test_empty_reference_cells(pair):
    query, reference = pair.changed("reference", with_empty_cells)
    assert_close(transfer(query, reference), pair.clean)
    assert np.isfinite(reference.obsm["X_sgt"]).all()


def test_only_empty_cells(pair, side):
    arguments = pair.changed(side, lambda adata: with_empty_cells(adata)[:20].copy())
    assert_refused(f"The {side}'s `.X` holds only zeros", *arguments)

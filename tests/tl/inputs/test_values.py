"""What a matrix holds, and how it is stored."""

import logging

import anndata as ad
import numpy as np
import pytest
import scanpy as sc
from scipy import sparse

from .checks import assert_close, assert_refused, assert_same, note, quietly, transfer


def normalised(adata, total=1e4):
    dense = adata.X.toarray()
    adata.X = sparse.csr_matrix(dense * (total / dense.sum(1, keepdims=True)))


def logged(adata, total=1e4, base=None):
    normalised(adata, total)
    sc.pp.log1p(adata, base=base)


def logged_elsewhere(adata, base):
    logged(adata, base=base)
    del adata.uns["log1p"]


def scaled(adata, **options):
    logged(adata)
    sc.pp.scale(adata, **options)


def scaled_with_counts(adata, layer="counts"):
    adata.layers[layer] = adata.X.copy()
    scaled(adata)


def scaled_with_raw(adata):
    logged(adata)
    adata.raw = adata.copy()
    adata = adata[:, ::8].copy()
    sc.pp.scale(adata, max_value=10)
    return adata


def fractional(adata):
    adata.X.data *= np.random.default_rng(0).uniform(0.8, 1.2, adata.X.nnz).astype(np.float32)


def tpm(adata):
    lengths = np.random.default_rng(0).lognormal(0, 0.5, adata.n_vars)
    adata.X = sparse.csr_matrix(adata.X.toarray() / lengths)
    normalised(adata, 1e6)


def log_tpm(adata):
    tpm(adata)
    adata.X.data = np.log2(adata.X.data + 1)


def tf_idf(adata):
    import muon

    muon.atac.pp.tfidf(adata)


@pytest.mark.parametrize(
    ("change", "chosen"),
    [
        pytest.param(logged, "log-normalised values, turned back into counts, from `.X`", id="log"),
        pytest.param(lambda adata: logged(adata, 777), "log-normalised values, turned", id="log of another total"),
        pytest.param(lambda adata: logged(adata, 1e6, 2), "(base 2)", id="log2 CPM"),
        pytest.param(lambda adata: logged_elsewhere(adata, 10), "(base 10)", id="unrecorded log10"),
        pytest.param(lambda adata: normalised(adata, 1e6), "normalised values, turned", id="CPM"),
        pytest.param(scaled_with_counts, "counts, from `layers['counts']`", id="scaled with counts"),
        pytest.param(scaled_with_raw, "from `.raw`", id="scaled with raw"),
    ],
)
def test_counts_are_found(rna, side, change, chosen, caplog):
    clean = rna.clean
    with caplog.at_level(logging.INFO, "scgraphtransfer"):
        result = transfer(*rna.changed(side, change))
    assert_same(result, clean)
    assert chosen in note(result, f"{side}_values")
    assert caplog.messages.count(f"{side} values: {note(result, f'{side}_values')}") == 1


@pytest.mark.parametrize("change", [fractional, tpm, log_tpm])
def test_values_that_are_not_whole_counts(rna, side, change):
    assert_close(transfer(*rna.changed(side, change)), rna.clean)


@pytest.mark.parametrize("change", [logged, scaled_with_raw])
def test_processed_reference_for_peaks(atac, change):
    assert_same(transfer(*atac.changed("reference", change)), atac.clean)


def test_layers_by_name(rna):
    query, reference = rna.changed("query", lambda adata: scaled_with_counts(adata, "umi"))
    reference.layers["counts"] = reference.X[::-1]
    assert_same(transfer(query, reference, layer="umi", reference_layer="X"), rna.clean)
    assert_refused(r"no matrix for `layer='UMI'`.*'umi'", query, reference, layer="UMI")


@pytest.mark.parametrize("keep_counts", [True, False])
def test_tf_idf(atac, keep_counts):
    query, reference = atac.changed("query", tf_idf)
    if keep_counts:
        query.layers["counts"] = atac.query.X.copy()
    (assert_same if keep_counts else assert_close)(transfer(query, reference), atac.clean)


def test_binary_peaks(atac):
    query, reference = atac.copies()
    query.X = query.X > 0
    assert_close(transfer(query, reference), atac.clean)
    assert note(query, "query_values").startswith("binary")


def test_log_normalised_peaks(atac):
    assert_same(transfer(*atac.changed("query", logged)), atac.clean)


def untidy(matrix):
    """Reverse each row's indices, and store every entry twice: once as a zero."""
    order = np.lexsort([-matrix.indices, matrix.tocoo().row])
    data = np.c_[matrix.data[order], np.zeros(matrix.nnz)].ravel()
    return sparse.csr_matrix((data, matrix.indices[order].repeat(2), 2 * matrix.indptr), shape=matrix.shape)


STORES = {
    "dense": lambda matrix: matrix.toarray(),
    "dense Fortran float64": lambda matrix: matrix.toarray(order="F").astype(np.float64, order="F"),
    "dense uint16": lambda matrix: matrix.toarray().astype(np.uint16),
    "CSC": sparse.csc_matrix,
    "CSR array int64": lambda matrix: sparse.csr_array(matrix, dtype=np.int64),
    "CSC array int32": lambda matrix: sparse.csc_array(matrix, dtype=np.int32),
    "unsorted": untidy,
}


@pytest.mark.parametrize("store", STORES)
def test_storage(pair, store):
    query, reference = (ad.AnnData(STORES[store](adata.X), adata.obs, adata.var) for adata in pair.copies())
    assert_same(transfer(query, reference), pair.clean)


def test_views(pair):
    with quietly():
        wholes = [ad.concat([adata[:7], adata]) for adata in pair.copies()]
    query, reference = (whole[7:] for whole in wholes)
    assert_same(transfer(query, reference), pair.clean)
    assert reference.is_view
    assert [(list(whole.obsm), list(whole.uns), "sgt_label" in whole.obs) for whole in wholes] == [([], [], False)] * 2


@pytest.fixture
def backed(tmp_path):
    opened = []

    def write_and_open(adata, mode="r"):
        path = tmp_path / f"{len(opened)}.h5ad"
        adata.write_h5ad(path)
        opened.append((path.read_bytes(), path, ad.read_h5ad(path, backed=mode)))
        return opened[-1][-1]

    yield write_and_open
    for content, path, adata in opened:
        adata.file.close()
        assert path.read_bytes() == content


@pytest.mark.parametrize(("store", "mode"), [(sparse.csr_matrix, "r+"), (STORES["CSC"], "r"), (STORES["dense"], "r")])
def test_backed(pair, backed, store, mode):
    query, reference = (backed(ad.AnnData(store(adata.X), adata.obs, adata.var), mode) for adata in pair.copies())
    assert_same(transfer(query, reference), pair.clean)
    assert query.isbacked
    assert "X_sgt" in reference.obsm


def test_backed_with_raw(rna, backed):
    query, reference = (backed(adata) for adata in rna.changed("query", scaled_with_raw))
    assert_same(transfer(query, reference), rna.clean)
    assert_same(transfer(query, reference, copy=True), rna.clean)


def test_backed_views(rna, backed):
    query, reference = (backed(adata)[np.arange(adata.n_obs)] for adata in rna.copies())
    assert_refused(r"view of a backed file.*`to_memory\(\)`", query, reference)
    assert_same(transfer(query, reference, copy=True), rna.clean)


def spoiled(value):
    def change(adata):
        adata.X.data[adata.X.indptr[1]] = value  # In a cell that the first look at the values skips.

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        pytest.param(scaled, r"has negative values .* as after scaling\. Pass `\w*layer`", id="scaled"),
        pytest.param(lambda adata: scaled(adata, zero_center=False), "is scaled to unit variance", id="not centred"),
        pytest.param(spoiled(np.nan), "holds NaN", id="NaN"),
        pytest.param(spoiled(np.inf), "holds infinite values", id="infinity"),
    ],
)
def test_unusable_values(rna, side, change, message):
    assert_refused(f"The {side}'s `.X` {message}", *rna.changed(side, change))

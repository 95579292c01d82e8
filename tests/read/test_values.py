import logging
import tracemalloc

import anndata as ad
import dask.array as da
import numpy as np
import pytest
import zarr
from scipy import sparse

from scgraphtransfer._read import _matrices, read_side


def read(adata, **options):
    return read_side(adata, role="query", **options)


def values(adata, **options):
    return read(adata, **options).counts.rows(slice(None)).toarray()


def normalise(counts, total=1e4):
    return (counts * total / np.maximum(counts.sum(axis=1, keepdims=True), 1)).astype(np.float32)


def scale(matrix, center=True):
    return (matrix - center * matrix.mean(axis=0)) / np.maximum(matrix.std(axis=0), 1e-9)


def jitter(counts):
    return counts * np.random.default_rng(0).uniform(0.7, 1.3, counts.shape).astype(np.float32)


def untidy(counts):
    """Each row backwards, with every value stored as two halves and a zero."""
    n_cells, n_genes = counts.shape
    data = np.hstack([counts[:, ::-1] / 2, counts / 2, 0 * counts]).ravel()
    indices = np.tile(np.r_[np.arange(n_genes)[::-1], np.arange(n_genes), np.arange(n_genes)], n_cells)
    return sparse.csr_matrix((data, indices, np.arange(n_cells + 1) * 3 * n_genes), shape=counts.shape)


INDICES = [slice(None), slice(5, 40), slice(0, 0), np.array([7, 0, 7, 299]), np.array([3, 2, 1]), np.array([0])]
INDICES += [np.delete(np.arange(100), [3, 50, 51]), np.arange(0, 300, 23)]


def assert_supplies(adata, expected, **options):
    counts = read(adata, **options).counts
    assert counts.shape == expected.shape
    for index in INDICES:
        index = index if isinstance(index, slice) else index % len(expected)
        rows = counts.rows(index)
        assert isinstance(rows, sparse.csr_array)
        assert rows.dtype == np.float32
        assert rows.nnz == np.count_nonzero(expected[index])
        np.testing.assert_array_equal(rows.indices, expected[index].nonzero()[1])
        np.testing.assert_array_equal(rows.toarray(), expected[index])
        rows.data[:] = -1  # Would spoil the next round if it were the user's memory.


@pytest.mark.parametrize(
    "store", [np.array, np.asfortranarray, sparse.csr_matrix, sparse.csc_matrix, sparse.csr_array, sparse.csc_array]
)
@pytest.mark.parametrize("dtype", ["uint16", "int64", "float32", "float64", "bool"])
def test_storage(rna, counts, store, dtype):
    rna.X = None
    rna.layers["counts"] = store(counts.astype(dtype))
    assert_supplies(rna, counts.astype(dtype))


def test_half_precision(counts):
    assert_supplies(ad.AnnData(counts.astype(np.float16)), counts)


def test_untidy_sparse_matrix_is_left_as_it_is(counts):
    adata = ad.AnnData(untidy(counts))
    assert_supplies(adata, counts)
    np.testing.assert_array_equal(adata.X.indices, untidy(counts).indices)
    np.testing.assert_array_equal(adata.X.data, untidy(counts).data)


@pytest.mark.parametrize("layer", ["X", "counts", "raw"])
def test_view(rna, counts, layer):
    rna.layers["counts"], rna.raw = rna.X, rna
    view = rna[np.arange(300) % 3 > 0, 10:]
    assert_supplies(view, counts[np.arange(300) % 3 > 0, 0 if layer == "raw" else 10 :], layer=layer)
    assert view.is_view


@pytest.mark.parametrize("store", [np.array, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("layer", ["X", "raw"])
@pytest.mark.parametrize("cells", [None, slice(20, 200)])
def test_backed(counts, tmp_path, monkeypatch, store, layer, cells):
    monkeypatch.setattr(_matrices, "_ROWS_PER_READ", 64)
    monkeypatch.setattr(_matrices, "_DENSE_VALUES_PER_READ", 64 * 400)
    adata = ad.AnnData(store(counts))
    adata.raw = adata
    adata.write_h5ad(tmp_path / "data.h5ad")
    backed = ad.read_h5ad(tmp_path / "data.h5ad", backed="r")
    assert_supplies(backed[cells] if cells else backed, counts[cells or slice(None)], layer=layer)
    backed.file.close()


def test_backed_view_of_some_columns(counts, tmp_path):
    ad.AnnData(sparse.csr_matrix(counts)).write_h5ad(tmp_path / "data.h5ad")
    backed = ad.read_h5ad(tmp_path / "data.h5ad", backed="r")
    genes = np.arange(400) % 3 > 0
    assert_supplies(backed[10:, genes], counts[10:, genes])
    backed.file.close()


@pytest.mark.filterwarnings("ignore::UserWarning:anndata")
@pytest.mark.parametrize("store", [np.array, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("lazy", [False, True])
def test_zarr(counts, tmp_path, store, lazy):
    ad.AnnData(store(counts)).write_zarr(tmp_path / "data.zarr")
    element = zarr.open_group(tmp_path / "data.zarr", mode="r")["X"]
    opened = element if store is np.array else ad.io.sparse_dataset(element)
    adata = ad.AnnData(ad.experimental.read_elem_lazy(element) if lazy else opened)
    assert not read(adata).counts.in_memory
    assert_supplies(adata, counts)
    assert_supplies(adata[20:200], counts[20:200])


@pytest.mark.parametrize("store", [np.array, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("chunks", [(70, 400), (300, 150), (130, 150)])
def test_dask(counts, store, chunks):
    adata = ad.AnnData(da.from_array(counts, chunks=chunks).map_blocks(store).persist())
    assert_supplies(adata, counts)
    assert_supplies(adata[20:200, 10:], counts[20:200, 10:])


def test_only_the_needed_dask_blocks_are_computed(counts):
    computed = []
    array = da.from_array(counts, chunks=(50, 400))
    array = array.map_blocks(lambda block, block_id: computed.append(block_id[0]) or block, meta=counts[:0])
    matrix = read(ad.AnnData(array)).counts
    computed.clear()
    matrix.rows(np.array([260, 3, 49]))
    assert sorted(computed) == [0, 5]


@pytest.mark.parametrize("wide", [["indptr"], ["indptr", "indices"]])
def test_rows_get_narrow_indices(rna, counts, wide):
    for name in wide:
        setattr(rna.X, name, getattr(rna.X, name).astype(np.int64))
    assert_supplies(rna, counts)
    rows = read(rna).counts.rows(slice(None))
    assert rows.indices.dtype == rows.indptr.dtype == np.int32


@pytest.mark.parametrize("kind", ["plain", "wide indptr", "view", "backed", "backed view"])
def test_matrix_is_not_copied_whole(tmp_path, kind):
    adata = ad.AnnData(sparse.csr_matrix(np.ones((20_000, 200), dtype=np.float32)))
    size = adata.X.data.nbytes
    if kind == "wide indptr":
        adata.X.indptr = adata.X.indptr.astype(np.int64)
    if "backed" in kind:
        adata.write_h5ad(tmp_path / "data.h5ad")
        adata = ad.read_h5ad(tmp_path / "data.h5ad", backed="r")
    data = adata[1:] if "view" in kind else adata
    tracemalloc.start()
    counts = read(data).counts
    counts.rows(slice(0, 100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    adata.file.close()
    assert peak < size / 4
    assert counts.in_memory == ("backed" not in kind)


@pytest.mark.parametrize("total", [1, 300, 1e4, 1e6])
@pytest.mark.parametrize("base", [None, np.e, 2, 3, 10])
@pytest.mark.parametrize("genes", [slice(None), slice(0, 150)])
def test_counts_are_recovered(counts, total, base, genes):
    stored = normalise(counts, total)[:, genes]
    adata = ad.AnnData(stored if base is None else np.log1p(stored) / np.float32(np.log(base)))
    assert read(adata).counts.are_counts
    assert_supplies(adata, counts[:, genes])


def test_logged_counts(counts):
    assert_supplies(ad.AnnData(np.log1p(counts)), counts)


def test_cells_without_a_count_of_one(counts):
    counts[1:40] += counts[1:40] > 0
    counts[40:50] += 4 * (counts[40:50] > 0)
    assert_supplies(ad.AnnData(np.log1p(normalise(counts))), counts)


def test_values_stored_with_few_digits(counts):
    np.testing.assert_allclose(values(ad.AnnData(np.log1p(normalise(counts)).round(3))), counts, rtol=0.01)


def test_non_integer_counts(counts):
    assert read(ad.AnnData(jitter(counts))).counts.are_counts
    assert_supplies(ad.AnnData(jitter(counts)), jitter(counts))


def test_small_values_are_ambiguous(counts):
    small = jitter(counts.clip(max=8))
    with pytest.warns(UserWarning, match="could be logarithms or non-integer counts, and were read as non-integer"):
        assert_supplies(ad.AnnData(small), small)
    assert_supplies(ad.AnnData(layers={"counts": small}, shape=small.shape), small)

    linear = normalise(small)[:, :200]
    with pytest.warns(UserWarning, match="were read as log-normalised values, from `.X`"):
        np.testing.assert_allclose(values(ad.AnnData(np.log1p(linear))), linear, rtol=1e-4)


@pytest.mark.parametrize("base", [None, np.e, 2, 10])
def test_tpm(counts, base):
    tpm = normalise(counts / np.linspace(0.5, 9, 400), 1e6)
    adata = ad.AnnData(tpm if base is None else np.log1p(tpm) / np.log(base))
    assert not read(adata).counts.are_counts
    np.testing.assert_allclose(values(adata), tpm, rtol=1e-4)


@pytest.mark.parametrize("base", [None, 1.5, 10])
def test_logs_of_non_integer_counts_for_some_genes(counts, base):
    linear = normalise(jitter(counts))[:, :200]
    adata = ad.AnnData(np.log1p(linear) / np.log(base or np.e), uns={"log1p": {"base": base}})
    np.testing.assert_allclose(values(adata), linear, rtol=1e-4)


@pytest.mark.parametrize("center", [True, False])
def test_scaled_values(rna, counts, center, caplog):
    logged = np.log1p(normalise(counts))
    adata = ad.AnnData(scale(logged, center)[:, :200], obs=rna.obs, var=rna.var[:200])
    with pytest.raises(ValueError, match=r"The reference's `.X` .*scal.*Pass `reference_layer`"):
        read_side(adata, role="reference")

    adata.raw = ad.AnnData(logged, var=rna.var)
    with caplog.at_level(logging.INFO, logger="scgraphtransfer"):
        side = read(adata)
    assert "query values: log-normalised values, turned back into counts, from `.raw`" in caplog.messages
    assert side.columns is None
    assert len(side.features) == 400
    assert_supplies(adata, counts)
    with pytest.raises(ValueError, match=r"The query's `.X` .*Pass `layer`"):
        read(adata, layer="X")

    adata.layers["counts"] = counts[:, :200]
    assert_supplies(adata, counts[:, :200])


def test_tf_idf(atac, counts):
    atac.X = sparse.csr_matrix(np.log1p(normalise(counts) * 300 / (1 + (counts > 0).sum(axis=0))))
    assert_supplies(atac, counts > 0)
    atac.layers["counts"] = counts
    assert_supplies(atac, counts)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "NaN"), (np.inf, "infinite"), (-1, "negative")])
@pytest.mark.parametrize("cell", [1, 2])  # Within the sample that is judged first, and outside it.
def test_invalid_values(counts, value, message, cell):
    counts[cell, 5] = value
    with pytest.raises(ValueError, match=f"The query's `.X` .*{message}"):
        values(ad.AnnData(counts))


@pytest.mark.parametrize(("cells", "message"), [(slice(100), "mixes counts"), (2, "log-normalised in most cells")])
def test_counts_among_logs(counts, cells, message):
    counts[2, 0] = 500
    mixed = np.log1p(normalise(counts))
    mixed[cells] = counts[cells]
    with pytest.raises(ValueError, match=message):
        values(ad.AnnData(mixed))


def test_nothing_to_read(rna):
    rna.layers["spliced"] = rna.X
    with pytest.raises(ValueError, match=r"no matrix for `layer='umi'`.*a layer: 'spliced'\."):
        read(rna, layer="umi")
    with pytest.raises(ValueError, match="The query is empty: 0 cells"):
        read(rna[:0])
    with pytest.raises(ValueError, match="holds only zeros"):
        read(rna[:1])
    rna.X = None
    with pytest.raises(ValueError, match=r"has no `layers\['counts'\]`, `.X` or `.raw`"):
        read(rna)


@pytest.mark.parametrize("name", ["pancreas_segerstolpe", "pbmc_3k", "snare_cortex_rna", "bmmc_atac"])
def test_real_counts_are_recovered(shared, name):
    adata = ad.read_h5ad(shared / "benchmark" / "data" / f"{name}.h5ad")[:600].copy()
    counts = adata.X.toarray()
    adata.X = sparse.csr_matrix(np.log1p(normalise(counts)))
    np.testing.assert_array_equal(values(adata), counts)

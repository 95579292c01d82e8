import os

import anndata as ad
import dask.array as da
import h5py
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster, get_task_stream

import scgraphtransfer as sgt
from scgraphtransfer._model import _workers
from scgraphtransfer._read import Query, read_side

pytestmark = [pytest.mark.usefixtures("small_chunks"), pytest.mark.filterwarnings("ignore::UserWarning:anndata")]

STORES = ["memory", "backed", "backed for writing", "zarr", "lazy zarr", "lazy h5ad", "dense dask"]


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster


@pytest.fixture
def store(tmp_path):
    files = []

    def store(adata, kind):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.{'zarr' if 'zarr' in kind else 'h5ad'}"
        (adata.write_zarr if "zarr" in kind else adata.write_h5ad)(path)
        if kind.startswith("backed"):
            backed = ad.read_h5ad(path, backed="r" if kind == "backed" else "r+")
            files.append(backed.file)
            return backed
        if kind == "zarr":
            matrix = ad.io.sparse_dataset(zarr.open_group(path, mode="r")["X"])
        elif kind == "lazy zarr":
            matrix = ad.experimental.read_elem_lazy(zarr.open_group(path, mode="r")["X"], chunks=(90, -1))
        elif kind == "lazy h5ad":
            with h5py.File(path) as file:
                matrix = ad.experimental.read_elem_lazy(file["X"], chunks=(90, -1))
        else:
            matrix = adata.X if kind == "memory" else da.from_array(adata.X.toarray(), chunks=(90, 500))
        return ad.AnnData(matrix, adata.obs.copy(), adata.var.copy())

    yield store
    for file in files:
        file.close()


def assert_same(ours, theirs):
    np.testing.assert_allclose(ours.obsm["sgt_probabilities"], theirs.obsm["sgt_probabilities"], atol=1e-3)


@pytest.mark.parametrize("kind", ["backed", "zarr", "lazy h5ad", "dense dask"])
def test_both_sides_may_stay_on_disk(multiome, store, kind):
    query, reference = multiome["atac"][:400].copy(), multiome["rna"][400:800].copy()
    stored = store(query, kind), store(reference, kind)
    recipe = sgt.Recipe.tuned("atac").replace(max_query_cells=200, max_reference_cells=200, n_steps=10)
    for sides in (stored, (query, reference)):
        sgt.tl.transfer_labels(*sides, recipe=recipe)
    assert_same(stored[0], query)
    np.testing.assert_allclose(stored[1].obsm["X_sgt"], reference.obsm["X_sgt"], atol=1e-3)
    with pytest.raises(ValueError, match="in memory"):
        sgt.tl.transfer_labels(*stored, recipe="published")


@pytest.mark.parametrize("kind", STORES)
def test_workers_agree_with_one_process(models, multiome, store, cluster, kind):
    expected = multiome["atac"][800:].copy()
    cells = store(expected, kind)
    sgt.tl.predict(expected, models["atac"])
    with Client(cluster), get_task_stream() as stream:
        sgt.tl.predict(cells, models["atac"])
    assert_same(cells, expected)
    assert any("_apply" in str(task["key"]) for task in stream.data)


@pytest.mark.filterwarnings("ignore:The transfer is in doubt")  # The embedding is noise.
def test_workers_take_batches_activity_and_an_embedding(multiome, cluster):
    query, reference = multiome["atac"][:400].copy(), multiome["rna"][400:800].copy()
    query.obs["sample"] = np.arange(400) % 2
    query.obsm["mine"] = np.random.default_rng(0).normal(size=(400, 5))
    options = {"activity": sgt.pp.gene_activity(query)[::-1].copy(), "use_rep": "mine", "batch_key": "sample"}
    options["recipe"] = sgt.Recipe.tuned("atac").replace(max_query_cells=100, n_steps=10)
    expected = sgt.tl.transfer_labels(query, reference, copy=True, **options)
    with Client(cluster):
        sgt.tl.transfer_labels(query, reference, **options)
    assert_same(query, expected)


def test_an_error_on_a_worker_reaches_the_caller(multiome, store, cluster):
    cells = multiome["rna"].copy()
    cells.X = cells.X.astype(np.float32)
    cells.X.data[cells.X.indptr[1]] = np.nan
    query = Query(read_side(store(cells, "backed"), role="query"))
    with Client(cluster) as client, pytest.raises(ValueError, match=r"The query's `\.X` holds NaN"):
        list(_workers.map_on_workers(client, lambda rows, cells: None, query, [np.arange(5)]))


def test_few_chunks_are_in_flight_and_the_work_is_sent_once(multiome, cluster, monkeypatch):
    query, parts = Query(read_side(multiome["rna"], role="query")), np.array_split(np.arange(1200), 12)
    sent = []

    def work(rows, cells):
        return os.getpid(), cells[0]

    with Client(cluster) as client:
        scatter = client.scatter
        monkeypatch.setattr(client, "scatter", lambda values, **k: sent.extend(values) or scatter(values, **k))
        results = _workers.map_on_workers(client, work, query, parts)
        first = next(results)
        assert len(sent) == 1 + 2 * _workers.CHUNKS_PER_THREAD
        processes, starts = zip(first, *results, strict=True)
    assert [*starts] == [cells[0] for cells in parts]
    assert os.getpid() not in processes
    assert sum(value is work for value in sent) == 1


def test_only_a_default_client_outside_a_task_is_used(cluster):
    assert _workers.active_client() is None
    with Client(cluster, set_as_default=False):
        assert _workers.active_client() is None
    with Client(cluster) as client:
        assert _workers.active_client() is client
        assert client.submit(_workers.active_client).result() is None

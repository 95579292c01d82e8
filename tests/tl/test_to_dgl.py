import sys
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.sparse import csr_array

import scgraphtransfer as sgt
from scgraphtransfer._graph import _messages

needs_dgl = pytest.mark.skipif(find_spec("dgl") is None, reason="needs DGL")


@pytest.fixture(scope="module")
def mdata():
    mdata = sgt.datasets.simulate_multiome(400, n_genes=600, n_peaks=4000, n_types=4, atac_depth=3000)
    sgt.tl.transfer_labels(mdata, key_added="run")
    return mdata


@needs_dgl
def test_the_graph_holds_the_result(mdata):
    query, graph = mdata["atac"], sgt.tl.to_dgl(mdata, key="run")
    assert type(graph).__name__ == "DGLGraph"
    sources, targets = (ends.numpy() for ends in graph.edges())
    edges = csr_array((np.ones(len(sources)), (targets, sources)), shape=(graph.num_nodes(),) * 2).toarray()
    np.testing.assert_array_equal(edges, query.obsp["run_connectivities"].toarray() > 0)
    np.testing.assert_array_equal(edges, edges.T)
    np.testing.assert_array_equal(graph.ndata["feat"], query.obsm["X_run"])
    np.testing.assert_array_equal(graph.ndata["probabilities"], query.obsm["run_probabilities"])
    for field in ("confidence", "novelty"):
        np.testing.assert_array_equal(graph.ndata[field], query.obs[f"run_{field}"])

    graph.ndata["feat"].zero_()
    assert query.obsm["X_run"].any()


@needs_dgl
def test_labels_are_positions_in_the_classes_even_in_a_subset(mdata):
    query = mdata["atac"]
    classes = query.uns["run"]["classes"]
    subset = query[query.obs["run_label"] != classes[0]].copy()
    graph = sgt.tl.to_dgl(subset, key="run")
    assert classes[graph.ndata["label"].numpy()].tolist() == subset.obs["run_label"].tolist()


def test_without_dgl_the_error_says_where_the_graph_is(mdata, monkeypatch):
    monkeypatch.setitem(sys.modules, "dgl", None)
    _messages._load_dgl.cache_clear()
    with pytest.raises(ImportError, match=r"needs DGL.*run_connectivities"):
        sgt.tl.to_dgl(mdata, key="run")


def test_an_unlabelled_query_is_refused(mdata):
    with pytest.raises(KeyError, match=r"Run `sgt\.tl\.transfer_labels` first"):
        sgt.tl.to_dgl(mdata)

import anndata as ad
import mudata
import numpy as np
import pytest

import scgraphtransfer as sgt
from benchmarks import pairings
from scgraphtransfer.datasets._multiome import multiome

pytestmark = pytest.mark.filterwarnings("ignore:From 0.4:FutureWarning")


@pytest.fixture(scope="module")
def whole():
    return sgt.datasets.simulate_multiome(1000, n_genes=800, n_peaks=6000, n_types=4)


def part(whole, cells):
    return multiome(whole["rna"][cells].copy(), whole["atac"][cells].copy())


@pytest.fixture
def reference(whole):
    return part(whole, slice(500))


@pytest.fixture
def query(whole):
    cells = part(whole, slice(500, None))
    return multiome(*(ad.AnnData(cells[name].X, cells[name].obs[[]], cells[name].var) for name in ("rna", "atac")))


def accuracy(whole, cells):
    return sgt.metrics.accuracy(whole["rna"].obs["cell_type"][cells.obs_names], cells.obs["sgt_label"])


def test_peaks_label_a_query_with_its_own_peaks(whole, query, reference):
    own = pairings.own_peaks(query["atac"], np.random.default_rng(0))
    sgt.tl.transfer_labels(own, reference["atac"])
    assert accuracy(whole, own) > 0.9
    assert "genome" not in own.uns["sgt"]["params"]


def test_peaks_label_genes(whole, query, reference):
    sgt.tl.transfer_labels(query["rna"], reference["atac"])
    assert accuracy(whole, query["rna"]) > 0.85


def test_a_bridge_uses_both_modalities_of_the_reference(whole, query, reference):
    cells = sgt.tl.transfer_labels(query["atac"], reference, copy=True)
    assert accuracy(whole, cells) > 0.9
    assert {name.partition("(")[2] for name in cells.uns["sgt"]["history"]} == {"RNA to ATAC)", "ATAC to ATAC)"}
    np.testing.assert_allclose(cells.obsm["sgt_probabilities"].sum(1), 1, atol=1e-4)


def test_a_multiome_query_gets_one_label_and_a_flag_where_its_modalities_differ(whole, query, reference, tmp_path):
    truth = whole["rna"].obs["cell_type"][query.obs_names].to_numpy()
    order = np.r_[np.roll(np.arange(100), 1), np.arange(100, query.n_obs)]
    query["atac"].X = query["atac"].X[order]
    sgt.tl.transfer_labels(query, reference["rna"])

    assert accuracy(whole, query[100:]) > 0.95
    assert np.mean(query.obs["sgt_modalities_agree"] == (truth == truth[order])) > 0.9
    assert query.obs["sgt_modalities_agree"][truth != truth[order]].mean() < 0.1
    assert "sgt_label" not in query["atac"].obs
    query.write(tmp_path / "query.h5mu")
    assert mudata.read_h5mu(tmp_path / "query.h5mu").obs["sgt_label"].tolist() == query.obs["sgt_label"].tolist()


def test_a_cell_with_one_modality_is_labelled_from_that(whole, query, reference):
    partial = multiome(query["rna"][:400].copy(), query["atac"][100:].copy())
    sgt.tl.transfer_labels(partial, reference["rna"])
    for lone in (query.obs_names[:100], query.obs_names[400:]):
        assert accuracy(whole, partial[lone]) > 0.85
        assert partial.obs["sgt_modalities_agree"][lone].all()


def test_shared_barcodes_are_not_taken_for_the_same_cells(whole, query, reference):
    expected = sgt.tl.transfer_labels(query["atac"], reference["rna"], copy=True).obs["sgt_label"]
    query["atac"].obs_names = reference.obs_names
    found = sgt.tl.transfer_labels(query["atac"], reference["rna"], copy=True).obs["sgt_label"]
    assert found.tolist() == expected.tolist()


def test_a_multiome_refuses_the_published_recipe(query, reference):
    with pytest.raises(ValueError, match="multiome as the query or the reference needs"):
        sgt.tl.transfer_labels(query, reference["rna"], recipe="published")


@pytest.mark.slow
def test_real_marrow_cells_are_labelled_from_another_sample(shared):
    [scores] = pairings.atac_reference(shared / "benchmark", 0)
    assert scores["accuracy"] > 0.85

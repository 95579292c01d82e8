"""The same cells get the same labels however they arrive, and whatever form the reference has."""

import logging
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_matrix

import scgraphtransfer as sgt
from benchmarks.tasks import load_task
from benchmarks.variations import wrong_labels
from scgraphtransfer._train import Classifier
from tests.tl.inputs.checks import Pair, accuracy, note, quietly, transfer

FORMAT_1 = Path(__file__).parents[1] / "model" / "data" / "format1_rna.sgt"


@pytest.fixture(scope="module")
def pancreas():
    """Mouse cells, from human ones."""
    human, mouse = sgt.datasets.pancreas()
    return Pair(mouse, human)


@pytest.fixture(scope="module")
def model(pancreas):
    return sgt.tl.fit(*pancreas.copies())


def of_type(adata, label):
    return adata[adata.obs["cell_type"] == label].copy()


def strangers(adata, n_cells=300):
    """Cells with each gene's counts under another gene's name, which are of no known type."""
    cells = adata[:: adata.n_obs // n_cells, np.random.default_rng(0).permutation(adata.n_vars)].copy()
    cells.var, cells.obs["cell_type"] = adata.var, "stranger"
    return cells


def confident(adata):
    return (adata.obs["sgt_reliability"] == "confident").mean()


def test_the_network_decides(pancreas, monkeypatch):
    assert accuracy(pancreas.clean) > 0.95
    classify = Classifier.classify
    monkeypatch.setattr(Classifier, "classify", lambda *arguments: torch.zeros_like(classify(*arguments)))
    assert accuracy(transfer(*pancreas.copies())) < 0.6


@pytest.mark.filterwarnings("ignore:The transfer is in doubt")
@pytest.mark.parametrize("label", ["alpha", "delta", "ductal"])
def test_a_model_labels_a_sorted_sample_of_a_type_that_it_never_saw(pancreas, label):
    query, reference = pancreas.copies()
    model = sgt.tl.fit(query[query.obs["cell_type"] != label].copy(), reference)
    assert accuracy(sgt.tl.predict(of_type(query, label), model, copy=True)) > 0.9


def test_each_type_may_be_a_batch_of_its_own(pancreas):
    assert accuracy(transfer(*pancreas.copies(), batch_key="cell_type")) > accuracy(pancreas.clean) - 0.02


def test_a_model_is_not_confident_of_another_tissue(pancreas, model):
    with pytest.warns(UserWarning, match="The transfer is in doubt"):
        assert confident(sgt.tl.predict(strangers(pancreas.query), model, copy=True)) < 0.02


def test_a_batch_of_another_tissue_is_doubted_and_the_others_are_not(pancreas):
    query, reference = pancreas.copies()
    both = ad.concat({"own": query, "other": strangers(query)}, label="sample", index_unique="-")
    with pytest.warns(UserWarning, match="in doubt in 1 of 2 batches"):
        sgt.tl.transfer_labels(both, reference, batch_key="sample")
    assert confident(both[both.obs["sample"] == "other"]) < 0.02
    assert confident(both[both.obs["sample"] == "own"]) > 0.75


def test_a_model_of_format_1_doubts_another_tissue_and_asks_for_a_new_fit():
    cells = strangers(ad.read_h5ad(FORMAT_1.with_suffix(".h5ad")), 30)
    with pytest.warns(UserWarning, match="in doubt"), pytest.warns(UserWarning, match="format 1, .* Fit a new one"):
        sgt.tl.predict(cells, sgt.Model.load(FORMAT_1))
    assert confident(cells) == 0


def test_a_query_of_25_cells(pancreas):
    draws = (np.random.default_rng(seed).choice(pancreas.query.n_obs, 25, replace=False) for seed in range(3))
    assert np.mean([accuracy(transfer(pancreas.query[rows].copy(), pancreas.reference.copy())) for rows in draws]) > 0.9


def test_empty_droplets_do_not_relabel_cells(pancreas):
    query, reference = pancreas.copies()
    pool = np.asarray(query.X.sum(0), float).ravel()
    counts = np.random.default_rng(0).multinomial(30, pool / pool.sum(), query.n_obs)
    droplets = ad.AnnData(csr_matrix(counts, dtype=query.X.dtype), var=query.var)
    droplets.obs["cell_type"] = "empty"
    assert accuracy(transfer(ad.concat([query, droplets]), reference)) > accuracy(pancreas.clean) - 0.02


def test_the_order_of_many_rows_does_not_matter():
    cells = sgt.datasets.simulate_multiome(3400, n_genes=400, n_peaks=400, rna_depth=150)["rna"]
    cells.obs["sample"] = np.arange(cells.n_obs) % 7 == 0
    query, reference = cells[400:].copy(), cells[:400].copy()
    order = np.random.default_rng(0).permutation(query.n_obs)
    shuffled = transfer(query[order].copy(), reference, batch_key="sample")
    transfer(query, reference, batch_key="sample")
    np.testing.assert_allclose(shuffled.obsm["sgt_probabilities"], query.obsm["sgt_probabilities"][order], atol=0.02)


@pytest.mark.parametrize("n_profiles", [1, 3])
def test_a_reference_of_pooled_profiles(pancreas, n_profiles):
    query, cells = pancreas.copies()
    pools = pd.get_dummies(cells.obs["cell_type"].astype(str) + "|" + (np.arange(cells.n_obs) % n_profiles).astype(str))
    obs = pd.DataFrame({"cell_type": pools.columns.str.split("|").str[0]}, index=pools.columns)
    reference = ad.AnnData(csr_matrix(pools.T, dtype=np.float32) @ cells.X, obs=obs, var=cells.var)
    assert accuracy(transfer(query, reference)) > 0.9
    assert "pooled profiles" in note(query, "reference_changes")
    assert reference.obsm["X_sgt"].shape == (len(obs), query.obsm["X_sgt"].shape[1])


def test_five_cells_of_each_type_are_cells(pancreas):
    query, reference = pancreas.copies()
    kept = reference.obs.groupby("cell_type", observed=True).head(5).index
    assert accuracy(transfer(query, reference[kept].copy())) > 0.85
    assert "reference_changes" not in query.uns["sgt"]["inputs"]


def test_a_class_that_is_a_mixture_is_left_out_and_named(pancreas, caplog):
    query, reference = pancreas.copies()
    hidden = np.random.default_rng(0).random(reference.n_obs) < 0.3
    reference.obs["cell_type"] = reference.obs["cell_type"].astype(str).mask(hidden, "noch offen")
    with caplog.at_level(logging.WARNING), quietly():
        sgt.tl.transfer_labels(query, reference)
    assert accuracy(query) > accuracy(pancreas.clean) - 0.02
    assert not (query.obs["sgt_label"] == "noch offen").any()
    assert "'noch offen' are a mixture" in note(query, "reference_changes")
    assert note(query, "reference_changes") in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3])
def test_a_rare_type_that_is_lost_among_wrong_labels_takes_no_other_cells(shared, seed):
    task = wrong_labels(load_task(shared / "benchmark", "pbmc_control_to_stimulated"), 0.5, seed)
    task.query.obs["cell_type"] = task.truth
    assert accuracy(transfer(task.query, task.reference, rng=seed)) > 0.86
    assert "can be told from those errors" in note(task.query, "reference_changes")


def test_many_labels_of_one_cell_do_not_make_cells_profiles(pancreas):
    query, reference = pancreas.copies()
    labels = reference.obs["cell_type"].astype(str)
    labels.iloc[:20] = [f"stray {cell}" for cell in range(20)]
    reference.obs["cell_type"] = labels
    assert "profiles" not in transfer(query, reference).uns["sgt"]["inputs"].get("reference_changes", "")


def test_a_type_is_kept_whatever_it_is_called(pancreas):
    query, reference = pancreas.copies()
    for side in (query, reference):
        side.obs["cell_type"] = side.obs["cell_type"].cat.rename_categories({"delta": "Other"})
    assert accuracy(of_type(transfer(query, reference), "Other")) > 0.9
    assert "reference_changes" not in query.uns["sgt"]["inputs"]

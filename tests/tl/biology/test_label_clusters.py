import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from scipy.stats import entropy

import scgraphtransfer as sgt
from scgraphtransfer._keys import Keys
from scgraphtransfer.tl._clusters import cluster_table, leiden_clusters


def call_unknown(data, cells):
    data.obs["sgt_reliability"] = pd.Categorical(np.where(cells, "unknown", "confident"))


def test_the_table_follows_the_formulas():
    obs = pd.DataFrame(
        {
            "sgt_label": pd.Categorical(["C", "C", "B/x", "C", "C", "C"]),
            "sgt_confidence": [0.9, 0.8, 0.4, 0.5, 0.5, 1],
            "sgt_novelty": [0, 0.1, 0.8, 1, 0.5, 0],
            "sgt_reliability": ["confident", "confident", "unknown", "unknown", "unknown", "confident"],
        },
        index=list("abcdef"),
    )
    anchors = np.array([[0, 0, 2, 0], [0, 1, 2, 0], [1, 0, 0, 0], [0] * 4, [0] * 4, [9, 9, 9, 0]])
    record = {"classes": np.array(["A", "B/x", "C", "D"]), "diagnostics": {"reference_nodes": np.array([10, 20, 5, 0])}}
    data = ad.AnnData(obs=obs, obsm={"sgt_anchors": anchors}, uns={"sgt": record})
    table = cluster_table(data, Keys(), ["c10", "c10", "c10", "c2", "c2", None])
    assert table.index.tolist() == ["c2", "c10"]
    assert table["label"].tolist() == ["C", "C"]
    shares = np.array([1 / 10, 1 / 20, 4 / 5]) / 0.95
    expected = {
        "n_cells": [2, 3],
        "purity": [1, 2 / 3],
        "confidence": [0.5, 0.7],
        "novelty": [0.75, 0.3],
        "n_anchors": [0, 6],
        "entropy": [np.log(3), entropy(shares)],
        "enrichment": [1 / 3, shares.max()],
        "looks_new": [True, False],
    }
    for column, values in expected.items():
        np.testing.assert_allclose(table[column], values, err_msg=column)


def test_leiden_clusters_are_seeded_pure_and_stored(mdata, saved):
    atac = mdata["atac"]
    clusters = leiden_clusters(atac, Keys())
    assert "sgt_cluster" not in atac.obs
    table = sgt.tl.label_clusters(mdata)
    assert atac.obs["sgt_cluster"].tolist() == mdata.obs["atac:sgt_cluster"].tolist() == clusters.tolist()
    assert table["n_cells"].is_monotonic_decreasing
    assert (atac.obs["sgt_cluster"].map(table["label"]).astype(str) == atac.obs["cell_type"]).mean() > 0.9
    assert len(sgt.tl.label_clusters(saved(atac), resolution=5)) > len(table)


def test_labels_map_back_to_cells_when_no_two_clusters_share_one(atac):
    atac.obs["mine"] = pd.Categorical.from_codes(3 - atac.obs["sgt_label"].cat.codes, list("0123"))
    mapped = atac.obs["mine"].map(sgt.tl.label_clusters(atac, "mine")["label"])
    assert mapped.tolist() == atac.obs["sgt_label"].tolist()


def test_a_few_unknown_cells_inside_a_cluster_get_one_of_their_own_with_markers(atac):
    call_unknown(atac, np.zeros(atac.n_obs, dtype=bool))
    assert sgt.tl.label_clusters(atac, resolution=0.1)["n_cells"].iloc[0] > 100
    rare = np.isin(np.arange(atac.n_obs), np.flatnonzero(atac.obs["sgt_cluster"] == "0")[:20])
    strays = np.random.default_rng(0).random(atac.n_obs) < 0.03
    atac.obsp["sgt_connectivities"] += csr_matrix(np.outer(rare, rare) & ~np.eye(atac.n_obs, dtype=bool))
    counts = atac.X.toarray()
    counts[:, :3] = 2 * rare[:, None]
    atac.X = csr_matrix(counts)
    assert (leiden_clusters(atac, Keys(), resolution=0.1)[rare] == "0").all()

    call_unknown(atac, rare | strays)
    new = sgt.tl.label_clusters(atac, resolution=0.1, n_markers=3).query("looks_new")
    assert len(new) == 1
    inside = (atac.obs["sgt_cluster"] == new.index[0]).to_numpy()
    assert inside[rare].mean() > 0.9
    assert rare[inside].mean() > 0.7
    assert set(new["markers"].iloc[0]) == set(atac.var_names[:3])


@pytest.mark.parametrize("share", [0.05, 0.2, 1])
def test_unknown_cells_that_are_spread_evenly_change_no_cluster(atac, share):
    call_unknown(atac, np.zeros(atac.n_obs, dtype=bool))
    before = leiden_clusters(atac, Keys())
    call_unknown(atac, np.random.default_rng(0).random(atac.n_obs) < share)
    assert leiden_clusters(atac, Keys()).tolist() == before.tolist()


def test_own_clusters_may_be_in_the_mudata_and_nothing_is_written(mdata):
    mdata.obs["mine"] = np.arange(mdata.n_obs) % 3
    assert sgt.tl.label_clusters(mdata, "mine")["n_cells"].to_dict() == {0: 167, 1: 167, 2: 166}
    assert "sgt_cluster" not in mdata["atac"].obs


def test_a_subset_keeps_its_labels(atac):
    whole = sgt.tl.label_clusters(atac, "sgt_label")
    subset = sgt.tl.label_clusters(atac[atac.obs["sgt_label"] != whole.index[0]], "sgt_label")
    pd.testing.assert_frame_equal(subset, whole.iloc[1:])


def test_a_new_type_in_two_clusters_gets_its_markers_in_both(atac):
    new = (atac.obs["cell_type"] == atac.obs["cell_type"].mode()[0]).to_numpy()
    call_unknown(atac, new)
    atac.obs["mine"] = np.where(new, np.arange(atac.n_obs) % 2, 2)
    table = sgt.tl.label_clusters(atac, "mine", n_markers=5)
    assert table["looks_new"].tolist() == [True, True, False]
    assert table["markers"].map(len).tolist() == [5, 5, 0]
    counts = atac[:, table["markers"][0] + table["markers"][1]].X.toarray()
    assert (counts[new].mean(0) > 2 * counts[~new].mean(0)).all()


def test_clusters_that_differ_in_nothing_get_next_to_no_markers(atac):
    call_unknown(atac, np.ones(atac.n_obs, dtype=bool))
    for n_clusters in (1, 2):
        atac.obs["mine"] = np.arange(atac.n_obs) % n_clusters
        # Chance gives about 0.2 of 6,000 peaks to a cluster.
        assert sgt.tl.label_clusters(atac, "mine")["markers"].map(len).sum() <= 2


@pytest.mark.parametrize("modality", ["rna", "atac"])
def test_a_multiome_gets_markers_from_either_modality(multiome, modality):
    truth = multiome["rna"].obs["cell_type"]
    new = truth == truth.mode()[0]
    call_unknown(multiome, new[multiome.obs_names])
    table = sgt.tl.label_clusters(multiome, query_mod=modality)
    assert table["n_cells"].sum() == multiome.obs["sgt_cluster"].count() == 500
    markers = table.loc[table["looks_new"], "markers"].iloc[0]
    counts = multiome[modality][:, markers].to_df()
    assert len(markers) == 10
    assert (counts[new[counts.index]].mean() > 1.5 * counts[~new[counts.index]].mean()).all()


def test_errors_name_the_cause(mdata):
    with pytest.raises(ValueError, match="`cluster_key='leiden'` is not a column"):
        sgt.tl.label_clusters(mdata, "leiden")
    mdata.obs["depth"] = np.linspace(0, 1, mdata.n_obs)
    with pytest.raises(ValueError, match="must hold clusters"):
        sgt.tl.label_clusters(mdata, "depth")
    with pytest.raises(ValueError, match="resolution"):
        sgt.tl.label_clusters(mdata, resolution=0)

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

import scgraphtransfer as sgt
from benchmarks.biology import clone_trial, simulated_task

N_PEAKS = 3000
SMALL = {"window": 100_000, "step": 100_000}


def cells(rates, depths, spacing=1000):
    """Label cells with Poisson counts: the first half normal, and the second half tumour."""
    rates = np.broadcast_to(rates, (len(depths), N_PEAKS))
    counts = np.random.default_rng(0).poisson(rates / rates.sum(1, keepdims=True) * depths[:, None])
    obs = pd.DataFrame(index=[f"cell{i}" for i in range(len(depths))])
    obs["sgt_label"] = pd.Categorical(np.repeat(["T/NK", "tumour"], len(depths) // 2))
    obs["sgt_reliability"] = "confident"
    names = [f"chr{chrom}:{i * spacing}-{i * spacing + 100}" for chrom in (10, 2, "X") for i in range(N_PEAKS // 3)]
    uns = {"sgt": {"classes": np.array(["T/NK", "tumour"], dtype=object)}}
    return ad.AnnData(csr_matrix(counts, dtype=np.float32), obs=obs, var=pd.DataFrame(index=names), uns=uns)


def doubled_chromosome(n_cells=200):
    rates = np.ones((n_cells, N_PEAKS))
    rates[n_cells // 2 :, :1000] = 2
    return cells(rates, np.full(n_cells, 5000))


def test_a_doubled_chromosome_has_the_ratio_and_the_score_of_the_formulas():
    query = doubled_chromosome()
    sgt.tl.cnv_scores(query, normal="T/NK", **SMALL)
    windows, ratios = query.uns["sgt_cnv"]["windows"], query.obsm["sgt_cnv"]
    assert windows["chrom"].tolist() == ["chr2"] * 10 + ["chr10"] * 10
    assert windows.iloc[1].tolist() == ["chr2", 100_000, 200_000]
    assert ratios.dtype == np.float32
    np.testing.assert_allclose(ratios[:100].mean(0), 0, atol=1e-5)
    np.testing.assert_allclose(ratios[100:].mean(0), np.repeat([-0.5, 0.5], 10), atol=0.06)
    np.testing.assert_allclose(query.obs["sgt_cnv_score"].to_numpy().reshape(2, -1).mean(1), [0, 1 / 9], atol=0.01)


@pytest.mark.parametrize("counts_per_fragment", [1, 2])
def test_shallow_cells_do_not_look_changed(counts_per_fragment):
    query = cells(1.0, np.repeat([5000, 100], 1000))
    query.X *= counts_per_fragment
    sgt.tl.cnv_scores(query, normal=["T/NK"], **SMALL)
    assert abs(query.obs["sgt_cnv_score"].iloc[1000:].mean()) < 0.005
    assert np.abs(query.obsm["sgt_cnv"][1000:].mean(0)).max() < 0.1


def test_a_genome_removes_gc_bias_and_leaves_a_gain(tmp_path):
    gc = np.random.default_rng(0).integers(30, 70, 100)
    bases = "".join(("G" * percent + "A" * (100 - percent)) * 1000 for percent in gc)
    (tmp_path / "genome.fa").write_text("".join(f">{chrom}\n{bases}\n" for chrom in (2, 10, "X")))
    rates = np.ones((200, N_PEAKS))
    rates[100:] = np.tile(np.repeat(gc, 10), 3)
    rates[100:, 1000:1100] *= 2
    query = cells(rates, np.full(200, 20_000), spacing=10_000)
    profiles = []
    for fasta in (None, tmp_path / "genome.fa"):
        sgt.tl.cnv_scores(query, normal="T/NK", fasta=fasta, **SMALL)
        profiles.append(query.obsm["sgt_cnv"][100:].mean(0))
    assert profiles[1][10:].std() < 0.3 * profiles[0][10:].std()
    assert profiles[1][:10].min() > 0.6


def test_unknown_and_empty_cells_are_not_normal():
    query = doubled_chromosome()
    query.obs["sgt_label"] = pd.Categorical(["T/NK"] * 200)
    query.obs["sgt_reliability"] = np.repeat(["confident", "unknown"], 100)
    query.X = csr_matrix(query.X.toarray() * (np.arange(200) > 0)[:, None])
    sgt.tl.cnv_scores(query, normal="T/NK", **SMALL)
    assert query.uns["sgt_cnv"]["n_normal_cells"] == 99
    assert query.obs["sgt_cnv_score"].isna().tolist() == [True] + [False] * 199
    assert not query.obsm["sgt_cnv"][0].any()
    assert query.obs["sgt_cnv_score"].iloc[100:].min() > 0.05


@pytest.mark.slow
def test_a_simulated_clone_is_told_from_its_counterpart():
    task = simulated_task(600, 100_000)
    planted, null = (clone_trial(task, plant=plant, seed=0) for plant in (True, False))
    assert planted["AUROC of cells"] > 0.95
    assert planted["arms' windows called"] > 0.9
    assert null["other windows called"] < 0.05


def test_results_are_saved_and_shown_in_the_mudata(mdata, saved):
    atac = mdata["atac"]
    normal = atac.uns["sgt"]["classes"][1:]
    sgt.tl.cnv_scores(mdata, normal=normal)
    np.testing.assert_array_equal(mdata.obs["atac:sgt_cnv_score"], atac.obs["sgt_cnv_score"])
    again = saved(atac)
    assert again.uns["sgt_cnv"]["normal"].tolist() == normal.tolist()
    assert again.uns["sgt_cnv"]["windows"].to_numpy().tolist() == atac.uns["sgt_cnv"]["windows"].to_numpy().tolist()

    kept = again.obs["sgt_label"].isin(normal).to_numpy()
    subset = again[kept]
    del again.obsm["sgt_cnv"]
    sgt.tl.cnv_scores(subset, normal=normal)
    np.testing.assert_allclose(subset.obsm["sgt_cnv"], atac.obsm["sgt_cnv"][kept], atol=1e-5)
    assert "sgt_cnv" not in again.obsm


def test_a_multiome_gets_scores_in_its_own_rows(multiome):
    normal = multiome.uns["sgt"]["classes"]
    sgt.tl.cnv_scores(multiome, normal=normal)
    alone = multiome["atac"].copy()
    alone.obs = multiome.obs.loc[alone.obs_names, ["sgt_label", "sgt_reliability"]]
    alone.uns["sgt"] = multiome.uns["sgt"]
    sgt.tl.cnv_scores(alone, normal=normal)
    expected = alone.obs["sgt_cnv_score"].reindex(multiome.obs_names)
    np.testing.assert_allclose(multiome.obs["sgt_cnv_score"], expected, atol=1e-6)
    assert expected.isna().sum() == 50


@pytest.mark.parametrize(
    ("n_cells", "options", "message"),
    [
        (200, {"normal": ["T/NK", "B"]}, "labels 'T/NK', 'tumour', not 'B'"),
        (200, {"normal": []}, "must name some"),
        (20, {}, "Only 10 cells"),
        (200, {"window": 10, "step": 2}, "`step` must be"),
        (200, {}, "fewer than two windows"),
    ],
)
def test_errors_name_the_cause_and_write_nothing(n_cells, options, message):
    query = doubled_chromosome(n_cells)
    with pytest.raises(ValueError, match=message):
        sgt.tl.cnv_scores(query, **{"normal": "T/NK"} | options)
    assert (list(query.obsm), list(query.uns), len(query.obs.columns)) == ([], ["sgt"], 2)

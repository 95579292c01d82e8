import sys

import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy.stats import fisher_exact

import scgraphtransfer as sgt
from benchmarks import planting
from benchmarks.biology import motif_trial
from scgraphtransfer._biology import MatchedPeaks, scan
from scgraphtransfer._read import Motif


def motif(site, factor="Factor"):
    return Motif(site, factor, np.array([[97.0 if base == row else 1 for base in site] for row in "ACGT"]))


def write(path, motifs):
    rows = [
        f">{each.id} {each.factor}\n"
        + "".join(f"{base} [ {' '.join(map(str, row))} ]\n" for base, row in zip("ACGT", each.counts, strict=True))
        for each in motifs
    ]
    path.write_text("".join(rows))
    return path


@pytest.fixture
def library(tmp_path):
    """Motifs that are all rich or all poor in GC, and so follow a peak's GC content."""
    rng = np.random.default_rng(0)
    sites = ["".join(rng.choice(list(bases), 10)) for bases in ("GC", "AT") for _ in range(10)]
    return write(tmp_path / "motifs.jaspar", map(motif, sites))


@pytest.fixture
def files(mdata, tmp_path):
    """Lay the peaks of `mdata` on a small genome, with the first motif planted for the first label."""
    mdata.mod["atac"] = atac = planting.on_one_chromosome(mdata["atac"])
    first, second = mdata["rna"].var_names[:2]
    motifs = [
        motif("TTGACGTCAGG", first.capitalize()),
        motif("ACCGGAAGTA", f"{first}::{second}(var.2)"),
        motif("CATTGCACAA", "Nogene"),
    ]
    planted = {atac.uns["sgt"]["classes"][0]: motifs[0].counts}
    fasta, rng = tmp_path / "genome.fa", np.random.default_rng(0)
    planting.write_genome(fasta, atac.var_names, sgt.tl.marker_peaks(atac), planted, share=0.5, rng=rng)
    return {"fasta": fasta, "motifs": write(tmp_path / "three.jaspar", motifs)}


def test_planted_motifs_are_found_first(atac, tmp_path):
    rng = np.random.default_rng(0)
    motifs = write(tmp_path / "motifs.jaspar", [motif("".join(rng.choice(list("ACGT"), 10))) for _ in range(20)])
    planted = motif_trial(atac, motifs, plant=True, seed=0).query("planted")
    assert len(planted) == 4
    assert (planted["rank"] == 1).all()
    assert (planted["q_value"] < 1e-4).all()


def test_gc_content_alone_gives_no_discovery(atac, library, monkeypatch):
    runs = [motif_trial(atac, library, plant=False, seed=seed) for seed in range(5)]
    assert sum((run["q_value"] < 0.05).any() for run in runs) <= 1
    assert (pd.concat(runs)["p_value"] < 0.05).mean() < 0.08

    draw = MatchedPeaks.draw
    monkeypatch.setattr(MatchedPeaks, "draw", lambda peaks, others, values, rng: draw(peaks, others, 0 * values, rng))
    assert (motif_trial(atac, library, plant=False, seed=0)["q_value"] < 0.05).sum() > 5


def test_scan_finds_either_strand_and_nothing_across_ends_or_unknown_bases():
    sequences = ["CTTATCT", "CCAGATAAGCC", "CCCCTTA", "TCTCCC", "", "CTTNTCT", "NNNNNNNNN", "GGCTTATCT"]
    assert scan(sequences, [motif("CTTATCT")], 5e-5)[:, 0].tolist() == [1, 1, 0, 0, 0, 0, 0, 1]
    long = "ACGTTGCAGGATCCATGCAA"
    assert scan([long[:10], long[11:], long.replace("T", "A", 1)], [motif(long)], 5e-5)[:, 0].tolist() == [0, 0, 1]


def test_scan_agrees_with_scoring_every_site():
    rng = np.random.default_rng(0)
    counts = 100 * rng.dirichlet([0.5] * 4, 8).T
    log_odds = np.log2(4 * (counts + 0.2) / 100.8)
    every_site = np.stack(np.meshgrid(*log_odds.T)).sum(0)
    threshold = np.quantile(every_site, 1 - 1e-3)
    bases = rng.integers(4, size=(1000, 200))
    strands = sliding_window_view(np.stack([bases, 3 - bases[:, ::-1]]), 8, axis=2)
    best = log_odds[strands, np.arange(8)].sum(3).max((0, 2))
    hits = scan(["".join(row) for row in np.array(list("ACGT"))[bases]], [Motif("a", "a", counts)], 1e-3)[:, 0]
    clear = np.abs(best - threshold) > 0.1
    assert 0.1 < hits.mean() < 0.5
    np.testing.assert_array_equal(hits[clear], best[clear] > threshold)


def test_distinct_matches_give_fishers_test_and_shared_ones_count_once():
    hits = np.isin(np.arange(110), [0, 1, 2, 3, 10, 25, 50])[:, None]
    distinct = MatchedPeaks(np.arange(10), np.arange(10, 110).reshape(10, 10)).test(hits)
    assert distinct.p_value[0] == pytest.approx(fisher_exact([[4, 6], [3, 97]], "greater").pvalue)
    shared = MatchedPeaks(np.arange(10), np.tile(np.arange(10, 20), (10, 1))).test(hits)
    assert shared.p_value[0] == pytest.approx(fisher_exact([[4, 6], [1, 9]], "greater").pvalue)


def test_the_factors_expression_is_that_of_the_label_in_the_reference(mdata, files):
    table = sgt.tl.motif_enrichment(mdata, **files)
    rna = mdata["rna"]
    assert table.loc[0, ["label", "motif"]].tolist() == [mdata["atac"].uns["sgt"]["classes"][0], "TTGACGTCAGG"]
    counts = rna.to_df()
    logs = np.log1p(1e4 * counts.div(counts.sum(axis=1), axis=0))
    for column, values in (("expression", logs), ("expressed_in", counts > 0)):
        means = values.iloc[:, :2].groupby(rna.obs["cell_type"], observed=True).mean()
        found = table.pivot(index="label", columns="motif", values=column)
        np.testing.assert_allclose(found["TTGACGTCAGG"], means.iloc[:, 0], rtol=1e-4)
        np.testing.assert_allclose(found["ACCGGAAGTA"], means.min(axis=1), rtol=1e-4)
        assert found["CATTGCACAA"].isna().all()
    pd.testing.assert_frame_equal(sgt.tl.motif_enrichment(mdata["atac"], reference=rna, **files), table)
    pd.testing.assert_frame_equal(sgt.tl.motif_enrichment(mdata["atac"], **files), table.iloc[:, :-2])


def test_a_renamed_or_merged_label_has_the_expression_of_its_types(mdata, files):
    def expression():
        return sgt.tl.motif_enrichment(mdata, **files).query("motif == 'TTGACGTCAGG'").set_index("label")["expression"]

    before, obs = expression(), mdata["atac"].obs
    a, b, c, d = before.index
    sizes = obs["sgt_label"].value_counts()
    obs["sgt_label"] = obs["sgt_label"].astype(str).replace({a: "renamed", b: "merged", c: "merged"})
    merged = np.average(before[[b, c]], weights=sizes[[b, c]])
    assert expression().to_dict() == pytest.approx({"renamed": before[a], "merged": merged, d: before[d]})


def test_a_multiome_is_not_its_own_reference(multiome, files):
    multiome.mod["atac"] = planting.on_one_chromosome(multiome["atac"])
    table = sgt.tl.motif_enrichment(multiome, **files)
    assert table.loc[0, "q_value"] < 0.01
    assert "expression" not in table


def test_peaks_on_a_missing_contig_are_left_out_with_a_warning(mdata, files):
    atac = mdata["atac"]
    atac.var_names = ["KI270713.1:0-500", *atac.var_names[1:]]
    with pytest.warns(UserWarning, match="no bases for 1 peaks"):
        table = sgt.tl.motif_enrichment(atac, atac.var_names[:50], **files)
    assert table["label"].tolist() == ["all"] * 3
    with pytest.raises(ValueError, match="no bases for 1 peaks"):
        sgt.tl.motif_enrichment(atac, atac.var_names[:1], **files)


def test_errors_name_the_cause(mdata, files, monkeypatch):
    with pytest.raises(ValueError, match="site_p_value"):
        sgt.tl.motif_enrichment(mdata, site_p_value=5, **files)
    with pytest.raises(ValueError, match="`reference` of genes"):
        sgt.tl.motif_enrichment(mdata, reference=mdata["atac"], **files)
    with pytest.raises(ValueError, match="Pass `reference_mod`"):
        sgt.tl.motif_enrichment(mdata, reference=mdata, reference_mod="gex", **files)
    monkeypatch.setitem(sys.modules, "Bio", None)
    with pytest.raises(ImportError, match=r"scgraphtransfer\[motifs\]"):
        sgt.tl.motif_enrichment(mdata, **files)

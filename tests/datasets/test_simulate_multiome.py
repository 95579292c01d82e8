import tracemalloc

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from scgraphtransfer._match import Peaks, bundled_genome, resolve_genome
from scgraphtransfer.datasets import _simulate_multiome, simulate_multiome

SMALL = {"n_genes": 300, "n_peaks": 1500, "n_types": 4, "rna_depth": 800, "atac_depth": 400}


def test_options_set_the_size_and_depth(monkeypatch):
    monkeypatch.setattr(_simulate_multiome, "READS_PER_CHUNK", 30_000)
    mdata = simulate_multiome(401, **SMALL)
    for modality, n_features, depth in (("rna", 300, 800), ("atac", 1500, 400)):
        adata = mdata[modality]
        assert adata.shape == (401, n_features)
        assert adata.var_names.is_unique
        assert np.median(np.ravel(adata.X.sum(axis=1))) == pytest.approx(depth, rel=0.1)
    assert mdata["rna"].obs["cell_type"].equals(mdata["atac"].obs["cell_type"])
    assert set(mdata["rna"].var_names) <= set(bundled_genome("hg38").genes.names)


def test_it_says_that_it_is_simulated():
    mdata = simulate_multiome(4, **SMALL)
    assert sorted(mdata["atac"].obs["cell_type"]) == [f"Simulated {name}" for name in ("1.1", "1.2", "1.3", "2.1")]
    assert mdata.obs_names.str.startswith("simulated").all()
    assert mdata.uns["simulation"] == mdata["atac"].uns["simulation"] == {"n_cells": 4, **SMALL, "genome": "hg38"}


def test_the_seed_decides_the_data():
    first, again, other = (simulate_multiome(20, **SMALL, rng=seed)["atac"].to_df() for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("genome", ["hg38", "hg19", "mm10", "mm39"])
def test_the_build_can_be_told_from_the_peaks(genome):
    names = simulate_multiome(4, **SMALL, genome=genome)["atac"].var_names
    chrom, start, end = names.str.extract(r"chr(\w+):(\d+)-(\d+)").to_numpy(str).T
    assert resolve_genome(None, Peaks(chrom, start.astype(int), end.astype(int))).name == genome


@pytest.mark.parametrize("modality", ["rna", "atac"])
def test_lineages_are_distinct_and_their_types_overlap_when_shallow(modality):
    adata = simulate_multiome(500, **SMALL | {"rna_depth": 80})[modality]
    embedding = PCA(10, random_state=0).fit_transform(np.sqrt(normalize(adata.X, "l1").toarray()))
    types = adata.obs["cell_type"].to_numpy(str)
    by_type, by_lineage = (
        cross_val_score(KNeighborsClassifier(), embedding, labels, cv=3).mean()
        for labels in (types, types == "Simulated 2.1")
    )
    assert 0.5 < by_type < by_lineage
    assert by_lineage > 0.95


def test_no_dense_matrix_of_cells_by_peaks_is_built():
    bundled_genome("hg38")
    tracemalloc.start()
    mdata = simulate_multiome(10_000, n_peaks=40_000, rna_depth=20, atac_depth=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.prod(mdata["atac"].shape) / 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"atac_depth": 0}, "`atac_depth` must be positive"),
        ({"n_cells": 3}, "too few for 8 types"),
        ({"n_genes": 100_000}, "protein-coding genes"),
        ({"genome": "dm6"}, "dm6"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        simulate_multiome(**options)

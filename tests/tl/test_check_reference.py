import anndata as ad
import numpy as np
import pandas as pd
import pytest
import torch
from scipy.sparse import csr_matrix

import scgraphtransfer as sgt
from benchmarks import reference_check
from scgraphtransfer._read import _query
from tests.tl.inputs.checks import differences, quietly, snapshot


@pytest.fixture(scope="module")
def multiome():
    return sgt.datasets.simulate_multiome(800, n_genes=600, n_peaks=4000, n_types=4, atac_depth=3000)


@pytest.fixture(scope="module")
def human():
    return sgt.datasets.pancreas().human


@pytest.fixture(params=["rna", "atac"])
def reference(request, multiome):
    return multiome[request.param].copy()


def plant(reference, share):
    """Change some labels at random, and tell which."""
    rng, labels = np.random.default_rng(0), reference.obs["cell_type"].cat
    wrong, n_types = rng.random(reference.n_obs) < share, len(labels.categories)
    codes = (labels.codes + wrong * rng.integers(1, n_types, reference.n_obs)) % n_types
    reference.obs["cell_type"] = pd.Categorical.from_codes(codes, labels.categories)
    return wrong


def test_a_clean_reference_passes_and_is_not_changed(reference):
    before = snapshot(reference)
    check = sgt.tl.check_reference(reference)
    assert differences(before, snapshot(reference)) == []
    assert check.cells.index.equals(reference.obs_names)
    assert check.cells["looks_mislabelled"].mean() < 0.01
    assert check.cells[["probability", "doubt"]].stack().between(0, 1).all()
    assert check.types["n_cells"].to_dict() == reference.obs["cell_type"].value_counts().to_dict()
    assert check.types["recall"].min() > 0.9
    assert not check.types["indistinct"].any()
    assert "hard to tell apart: none" in repr(check)


@pytest.mark.parametrize(("share", "max_cells"), [(0.03, None), (0.4, None), (0.1, 600)])
def test_planted_errors_are_found_and_repaired(reference, share, max_cells):
    truth = reference.obs["cell_type"].copy()
    wrong = plant(reference, share)
    check = sgt.tl.check_reference(reference, max_cells=max_cells)
    flagged = check.cells["looks_mislabelled"].to_numpy()
    assert flagged[wrong].mean() > 0.7
    assert wrong[flagged].mean() > 0.9
    assert (check.cells["suggested_label"] == truth).mean() > 0.97
    assert check.types["n_mislabelled"].sum() == flagged.sum()
    assert not check.types["indistinct"].any()


def test_only_the_halves_of_a_split_type_are_indistinct(human):
    human = human.copy()
    labels = human.obs["cell_type"].astype(str)
    human.obs["split"] = labels.mask((labels == "alpha") & (np.arange(human.n_obs) % 2 == 0), "alpha/2")
    check = sgt.tl.check_reference(human, label_key="split")
    assert check.types.query("indistinct")["confused_with"].to_dict() == {"alpha": "alpha/2", "alpha/2": "alpha"}
    assert check.cells["looks_mislabelled"][labels == "alpha"].mean() < 0.03
    assert set(check.types.query("too_small").index) == {"macrophage", "mast", "T cell", "epsilon", "schwann"}
    assert "schwann (2)" in repr(check)
    assert "fit alpha/2" in " ".join(repr(check).split())


def test_a_reference_of_two_like_types_is_indistinct_and_not_mislabelled(human):
    beta = human[human.obs["cell_type"] == "beta"].copy()
    beta.obs["cell_type"] = np.random.default_rng(0).integers(2, size=beta.n_obs)
    check = sgt.tl.check_reference(beta)
    assert check.types["indistinct"].all()
    assert check.cells["looks_mislabelled"].mean() < 0.1


def test_errors_are_found_between_only_two_types(human):
    two = human[human.obs["cell_type"].isin(["alpha", "beta"])].copy()
    wrong = plant(two, 0.2)
    assert (sgt.tl.check_reference(two).cells["looks_mislabelled"] == wrong).mean() > 0.97


def test_one_cell_of_each_type_is_refused(human):
    with pytest.raises(ValueError, match="gives each type one cell"):
        sgt.tl.check_reference(human[~human.obs["cell_type"].duplicated()])


def test_unlabelled_cells_get_a_suggestion_and_empty_ones_none(reference):
    truth = reference.obs["cell_type"].copy()
    reference.obs.loc[reference.obs_names[:50], "cell_type"] = np.nan
    reference.X = csr_matrix(reference.X.multiply((np.arange(reference.n_obs) != 60)[:, None]))
    check = sgt.tl.check_reference(reference)
    assert (check.cells["suggested_label"] == truth)[:50].mean() > 0.9
    assert check.cells["doubt"][:50].isna().all()
    assert check.cells.iloc[60][["suggested_label", "probability", "doubt"]].isna().all()
    assert not check.cells["looks_mislabelled"][:61].any()
    assert check.types["n_cells"].sum() == reference.n_obs - 50


def test_a_backed_file_in_small_chunks_gives_the_same(reference, tmp_path, monkeypatch):
    plant(reference, 0.1)
    expected = sgt.tl.check_reference(reference, max_cells=300)
    reference.write_h5ad(tmp_path / "reference.h5ad")
    monkeypatch.setattr(_query, "CHUNK_CELLS", 70)
    backed = ad.read_h5ad(tmp_path / "reference.h5ad", backed="r")
    found = sgt.tl.check_reference(backed, max_cells=300)
    backed.file.close()
    assert found.cells["suggested_label"].tolist() == expected.cells["suggested_label"].tolist()
    np.testing.assert_allclose(found.cells["doubt"], expected.cells["doubt"], atol=1e-3)


@pytest.mark.parametrize("modality", ["rna", "atac"])
def test_a_mudata_gives_its_modality_and_its_labels(multiome, modality):
    with quietly():
        mdata = multiome.copy()
    mdata.obs["annotation"] = mdata["rna"].obs["cell_type"]
    found = sgt.tl.check_reference(mdata, label_key="annotation", reference_mod=modality)
    pd.testing.assert_frame_equal(found.cells, sgt.tl.check_reference(mdata[modality]).cells)


def test_batch_key_keeps_cells_of_an_odd_sample_with_their_type(multiome):
    """One sample carries much ambient RNA of the largest type."""
    reference = multiome["rna"].copy()
    labels, counts = reference.obs["cell_type"], reference.X.toarray()
    reference.obs["sample"] = odd = np.arange(reference.n_obs) % 8 == 0
    ambient = counts[labels == labels.mode()[0]].mean(0)
    counts[odd] += np.random.default_rng(0).poisson(np.outer(counts[odd].sum(1), 2 * ambient / ambient.sum()))
    reference.X = csr_matrix(counts)
    plain, corrected = (sgt.tl.check_reference(reference, batch_key=key).cells for key in (None, "sample"))
    assert corrected["doubt"][odd].mean() < plain["doubt"][odd].mean() / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label_key": "celltype"}, "Likely columns: .*cell_type"),
        ({"layer": "spliced"}, "`layer='spliced'`"),
        ({"batch_key": "donor"}, "`batch_key='donor'` is not a column"),
        ({"reference_mod": "gex"}, "no modality 'gex'. Pass `reference_mod`"),
        ({"max_cells": 0}, "`max_cells` must be at least 80 for 4 types"),
    ],
)
def test_errors_name_the_option(multiome, options, message):
    with pytest.raises(ValueError, match=message):
        sgt.tl.check_reference(multiome, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pbmc_3k", "pancreas_baron_human", "bmmc_atac (peaks)"])
def test_real_references(shared, name):
    task = reference_check.load_reference(shared / "benchmark", reference_check.REFERENCES[name])
    found = reference_check.measure(task, 0)
    assert found["Flagged, none planted"] < 0.01
    assert found["Halves found"] == 1
    assert found["5%: precision"] > 0.85
    assert found["5%: recall"] > 0.75
    assert found["50%: recall"] > 0.9


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_cpu(reference):
    plant(reference, 0.1)
    reference.obs["sample"] = np.arange(reference.n_obs) % 2
    on_cpu, on_cuda = (
        sgt.tl.check_reference(reference, batch_key="sample", max_cells=400, device=device).cells
        for device in ("cpu", "cuda")
    )
    assert (on_cpu["suggested_label"] == on_cuda["suggested_label"]).mean() > 0.99

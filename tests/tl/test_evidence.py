import anndata as ad
import numpy as np
import pandas as pd
import pytest

import scgraphtransfer as sgt
from scgraphtransfer._model import _judging
from scgraphtransfer._panel import MIN_SUPPORT


def multiome():
    return sgt.datasets.simulate_multiome(900, n_genes=800, n_peaks=5000, n_types=4, atac_depth=3000)


@pytest.fixture(scope="module")
def pancreas():
    human, mouse = sgt.datasets.pancreas()
    sgt.tl.transfer_labels(mouse, human)
    return mouse


@pytest.fixture(scope="module", params=["rna", "atac", "multiome", "atac from atac"])
def labelled(request):
    cells = multiome()
    query = cells[400:].copy() if request.param == "multiome" else cells[request.param[:4].strip()][400:].copy()
    truth = cells["rna"].obs["cell_type"][400:].astype(str).to_numpy()
    sgt.tl.transfer_labels(query, cells["atac" if "from" in request.param else "rna"][:400].copy(), genome="hg38")
    query.obs["truth"] = truth
    return query


def support(query, groupby=None):
    by_label = sgt.tl.evidence(query, groupby).groupby("label")["support"]
    assert (by_label.nunique(dropna=False) == 1).all()
    return by_label.first()


def test_the_markers_are_those_that_a_biologist_would_check(pancreas):
    table = sgt.tl.evidence(pancreas)
    best = table.groupby("label").first()
    assert best["gene"][["alpha", "gamma"]].tolist() == ["GCG", "PPY"]
    assert (best.loc[["alpha", "gamma"], ["reference_log2fc", "query_log2fc"]] > 4).all(axis=None)
    assert set(table["label"]) == set(pancreas.obs["sgt_label"])
    assert table["support"].between(0, 1).all()


def test_right_groups_are_supported_and_misnamed_ones_are_not(labelled):
    names = sorted(set(labelled.obs["truth"]))
    labelled.obs["misnamed"] = labelled.obs["truth"].map(dict(zip(names, np.roll(names, 1), strict=True)))
    assert support(labelled, "misnamed").max() < MIN_SUPPORT < support(labelled, "truth").min()


def test_groups_with_other_names_are_judged_by_the_type_that_they_are_like(pancreas):
    cells = pancreas.copy()
    cells.obs["cluster"] = cells.obs["sgt_label"].map({"beta": 0, "ductal": 1}).astype("Int64")
    assert sgt.tl.evidence(cells, "cluster").groupby("label")["type"].first().to_dict() == {0: "beta", 1: "ductal"}


def test_it_follows_edited_labels(pancreas):
    cells, before = pancreas.copy(), support(pancreas)
    cells.obs["sgt_label"] = cells.obs["sgt_label"].cat.rename_categories({"beta": "Beta cell"})
    assert support(cells)["Beta cell"] == pytest.approx(before["beta"])
    cells.obs["sgt_label"] = cells.obs["sgt_label"].astype(str).replace({"alpha": "ductal", "ductal": "alpha"})
    assert support(cells)[["alpha", "ductal"]].max() < MIN_SUPPORT


def test_it_survives_a_file_and_the_loss_of_the_counts(pancreas, tmp_path):
    pancreas[::-1, :5].copy().write_h5ad(tmp_path / "cells.h5ad")
    found, expected = sgt.tl.evidence(ad.read_h5ad(tmp_path / "cells.h5ad")), sgt.tl.evidence(pancreas)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-3)


def test_a_large_query_is_judged_on_a_sample_with_every_rare_label(pancreas, monkeypatch):
    monkeypatch.setattr(_judging, "CHECKED_CELLS", 500)
    monkeypatch.setattr(_judging, "CELLS_PER_GROUP", 10)
    human, mouse = sgt.datasets.pancreas()
    sgt.tl.transfer_labels(mouse, human)
    read = sgt.tl.evidence(mouse).groupby("label")["n_cells"].first()
    assert read.sum() < mouse.n_obs / 2
    common = read.index[read >= 20]
    assert len(common) >= 5
    np.testing.assert_allclose(support(mouse)[common], support(pancreas)[common], atol=0.1)


def test_samples_of_one_model_can_be_joined_but_those_of_two_fits_are_refused():
    cells = multiome()["rna"]
    reference, parts = cells[:300].copy(), [cells[300:600].copy(), cells[600:].copy()]
    model = sgt.tl.fit(parts[0], reference)
    for part in parts:
        sgt.tl.predict(part, model)
    assert support(ad.concat(parts, uns_merge="same")).min() > MIN_SUPPORT
    sgt.tl.transfer_labels(parts[1], reference[:200].copy())
    with pytest.raises(ValueError, match="different fits"):
        sgt.tl.evidence(ad.concat(parts, uns_merge="first"))


def test_a_result_without_markers_says_what_to_do(pancreas):
    cells = pancreas.copy()
    del cells.uns["sgt"]["markers"]
    with pytest.raises(KeyError, match="Run `transfer_labels`"):
        sgt.tl.evidence(cells)


def test_a_sorted_atac_sample_is_judged_against_the_fitted_cells():
    cells = multiome()
    reference, query = cells["rna"][:400].copy(), cells["atac"][400:].copy()
    label = query.obs["cell_type"].mode()[0]
    alone, model = query[query.obs["cell_type"] == label].copy(), sgt.tl.fit(query, reference, genome="hg38")
    sgt.tl.predict(query, model)
    sgt.tl.predict(alone, model)
    assert support(alone)[label] == pytest.approx(support(query)[label], abs=0.05)
    sgt.tl.transfer_labels(alone, reference, genome="hg38")
    assert np.isnan(support(alone)[label])


def test_a_measurement_is_no_grouping(pancreas):
    with pytest.raises(ValueError, match="must hold groups"):
        sgt.tl.evidence(pancreas, "sgt_confidence")

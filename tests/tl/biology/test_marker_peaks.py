import numpy as np
import pandas as pd
import pytest

import scgraphtransfer as sgt
from benchmarks.biology import marker_precision
from benchmarks.tasks import load_task


def test_lists_the_highest_weights_of_each_label_best_first(atac):
    table = sgt.tl.marker_peaks(atac)
    assert list(table.columns[:3]) == ["label", "peak", "score"]
    for column, label in enumerate(atac.uns["sgt"]["classes"]):
        weights = pd.Series(atac.varm["sgt_peak_weights"][:, column], atac.var_names)
        rows = table[table["label"] == label]
        np.testing.assert_array_equal(rows["score"], weights.nlargest(200))
        np.testing.assert_array_equal(rows["score"], weights[rows["peak"]])


def test_effect_sizes_are_measured_in_the_cells(atac):
    is_open = atac.to_df() > 0
    for row in sgt.tl.marker_peaks(atac, n_peaks=2).itertuples():
        inside, outside = (is_open[(atac.obs["sgt_label"] == row.label) == wanted] for wanted in (True, False))
        assert row.open_in_label == pytest.approx(inside[row.peak].mean())
        assert row.open_in_others == pytest.approx(outside[row.peak].mean())
        rates = [cells[row.peak].sum() / cells.to_numpy().sum() for cells in (inside, outside)]
        prior = 1 / is_open.to_numpy().sum()
        assert row.log2_fold_change == pytest.approx(np.log2((rates[0] + prior) / (rates[1] + prior)))


def test_markers_are_open_in_the_true_types(atac):
    assert marker_precision(atac, atac.obs["cell_type"]).min() >= 0.9


@pytest.mark.slow
def test_markers_of_real_blood_cells(shared):
    task = load_task(shared / "benchmark", "blood_atac")
    sgt.tl.transfer_labels(task.query, task.reference)
    assert marker_precision(task.query, task.truth).min() >= 0.9


def test_a_mudata_a_backed_file_and_reordered_peaks_give_the_same_table(mdata, saved):
    table = sgt.tl.marker_peaks(mdata)
    pd.testing.assert_frame_equal(sgt.tl.marker_peaks(saved(mdata["atac"], backed="r")), table, check_dtype=False)
    reordered = sgt.tl.marker_peaks(mdata["atac"][:, np.arange(6000)[::-1]])
    np.testing.assert_array_equal(reordered["score"], table["score"])


def test_a_subset_keeps_each_label_with_its_own_weights(atac):
    table = sgt.tl.marker_peaks(atac)
    first, *_, last = atac.uns["sgt"]["classes"]
    subset = sgt.tl.marker_peaks(atac[atac.obs["sgt_label"] != first])
    assert subset["peak"].tolist() == table.loc[table["label"] != first, "peak"].tolist()
    alone = sgt.tl.marker_peaks(atac[atac.obs["sgt_label"] == last])
    assert len(alone) == 200
    assert alone[["log2_fold_change", "open_in_others"]].isna().all(axis=None)


def test_a_multiome_pairs_labels_with_the_right_cells(multiome):
    table, atac = sgt.tl.marker_peaks(multiome, n_peaks=3), multiome["atac"]
    labels = multiome.obs.loc[atac.obs_names, "sgt_label"]
    expected = [(atac[labels == row.label, row.peak].X.toarray() > 0).mean() for row in table.itertuples()]
    np.testing.assert_allclose(table["open_in_label"], expected)
    assert (table["open_in_label"] > 2 * table["open_in_others"]).all()


def test_errors_name_the_cause(atac, multiome):
    with pytest.raises(KeyError, match="transfer_labels"):
        sgt.tl.marker_peaks(atac, key="other")
    with pytest.raises(ValueError, match="n_peaks"):
        sgt.tl.marker_peaks(atac, n_peaks=0)
    with pytest.raises(ValueError, match="query of peaks"):
        sgt.tl.marker_peaks(multiome, query_mod="rna")
    del atac.varm["sgt_peak_weights"]
    with pytest.raises(KeyError, match="sgt_peak_weights"):
        sgt.tl.marker_peaks(atac)

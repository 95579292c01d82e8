"""`connectivity`, `marker_peaks` and `cnv`."""

import numpy as np
import pytest

import scgraphtransfer as sgt
from scgraphtransfer import pl
from tests.pl import drawn

MEASURES = ["sgt_probabilities", "sgt_density", "sgt_weight"]


def test_connectivity_has_a_band_for_each_label_from_the_most_confident_cell_down(labelled):
    query = labelled()
    axes = pl.connectivity(query, show=False)
    order = np.arange(60).reshape(20, 3)[::-1].T.ravel()
    assert [ax.get_title() for ax in axes] == ["Probability", "Density", "Weight"]
    for ax, field in zip(axes, MEASURES, strict=True):
        np.testing.assert_allclose(drawn.matrix(ax), query.obsm[field][order])
        assert drawn.names(ax.xaxis) == ["T", "B", "NK"]
        assert ax.get_ylim() == (2.5, -0.5)
    assert drawn.names(axes[0].yaxis) == ["T (20)", "B (20)", "NK (20)"]


def test_large_groups_are_averaged_and_small_ones_stretched_and_no_link_has_no_weight(labelled):
    query = labelled(n_cells=42)
    query.obs["cluster"] = [7] * 40 + [10] * 2
    query.obsm["sgt_weight"][[39, 41]] = 0
    _, density, weight = pl.connectivity(query, groupby="cluster", show=False)
    values = query.obsm["sgt_density"]
    np.testing.assert_allclose(drawn.matrix(density)[:20], values[39::-1].reshape(20, 2, 3).mean(axis=1))
    np.testing.assert_allclose(drawn.matrix(density)[20:], values[[41, 40]].repeat(10, axis=0))
    np.testing.assert_allclose(drawn.matrix(weight)[0], query.obsm["sgt_weight"][38])
    assert np.isnan(drawn.matrix(weight)[20:30]).all()


def test_a_subset_keeps_every_column_under_its_own_name(labelled):
    query = labelled()
    subset = query[query.obs["sgt_label"] == "NK"].copy()
    ax = pl.connectivity(subset, show=False)[0]
    assert (drawn.names(ax.yaxis), drawn.names(ax.xaxis)) == (["NK (20)"], ["T", "B", "NK"])
    np.testing.assert_allclose(drawn.matrix(ax), subset.obsm["sgt_probabilities"][::-1])

    ax = pl.marker_peaks(subset, n_peaks=2, show=False)
    assert drawn.names(ax.xaxis) == ["NK"]
    np.testing.assert_allclose(drawn.matrix(ax)[:, 0], np.sort(query.varm["sgt_peak_weights"][:, 2])[:-3:-1])


def test_marker_peaks_are_those_of_the_table(transferred):
    markers, atac = sgt.tl.marker_peaks(transferred, n_peaks=3), transferred["atac"]
    ax = pl.marker_peaks(transferred, n_peaks=3, show=False)
    labels = markers["label"].unique().tolist()
    assert (drawn.names(ax.yaxis), drawn.names(ax.xaxis)) == (markers["peak"].tolist(), labels)
    weights = atac.varm["sgt_peak_weights"][atac.var_names.get_indexer(markers["peak"])]
    np.testing.assert_allclose(drawn.matrix(ax), weights[:, np.isin(atac.uns["sgt"]["classes"], labels)])
    assert sum(ax.images[0].get_clim()) == 0


def test_of_many_marker_peaks_the_labels_are_named(labelled):
    types = [f"type {number}" for number in range(47)]
    ax = pl.marker_peaks(labelled(types), show=False)
    assert drawn.matrix(ax).shape == (5 * 47, 47)
    assert (drawn.names(ax.yaxis), ax.get_yticks().tolist()) == (types, [*range(2, 5 * 47, 5)])


def test_cnv_runs_along_the_chromosomes_without_cells_that_have_no_counts(labelled):
    query = labelled(n_cells=61)
    query.obs.loc["60", "sgt_cnv_score"] = np.nan
    ax = pl.cnv(query, limit=0.5, show=False)
    np.testing.assert_allclose(drawn.matrix(ax), query.obsm["sgt_cnv"][np.arange(60).reshape(20, 3).T.ravel()])
    assert (drawn.names(ax.xaxis), ax.get_xticks().tolist()) == (["2", "10"], [1.5, 4.5])
    assert (ax.images[0].get_clim(), ax.images[0].colorbar.extend) == ((-0.5, 0.5), "both")


def test_the_numbers_of_short_chromosomes_do_not_overlap(transferred):
    ax = pl.cnv(transferred, show=False)
    ax.figure.canvas.draw()
    for lowered in (False, True):
        line = [text for text in ax.get_xticklabels() if text.get_text().startswith("\n") == lowered]
        boxes = [text.get_window_extent() for text in line]
        assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(boxes)


def test_missing_fields_and_bad_numbers_are_named(labelled):
    query = labelled()
    with pytest.raises(ValueError, match="`limit` must be positive"):
        pl.cnv(query, limit=0)
    with pytest.raises(ValueError, match="`n_peaks` must be positive"):
        pl.marker_peaks(query, n_peaks=0)
    query.varm["sgt_peak_weights"][:] = 0
    with pytest.raises(ValueError, match="no markers"):
        pl.marker_peaks(query)
    del query.obsm["sgt_cnv"], query.varm["sgt_peak_weights"]
    with pytest.raises(KeyError, match=r"Run `sgt\.tl\.cnv_scores` first"):
        pl.cnv(query)
    with pytest.raises(KeyError, match="only a query of peaks"):
        pl.marker_peaks(query)

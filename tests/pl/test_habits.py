"""What holds for every plot, and for scanpy's and muon's plots of a result."""

import warnings
from types import SimpleNamespace

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pytest
import scanpy as sc
from matplotlib.colors import to_hex
from matplotlib.text import Text

import scgraphtransfer as sgt
from scgraphtransfer import pl
from scgraphtransfer.datasets._multiome import multiome
from tests.pl import drawn

ONE_PANEL = ["evidence", "confusion", "sankey", "training", "marker_peaks", "cnv"]
PLOTS = ["reliability", "confidence", "embedding", "connectivity", *ONE_PANEL]
OF_TYPES = [name for name in PLOTS if name != "training"]


def plot(name, query, reference=None, **options):
    """Draw a plot, and return its figure if it is not shown."""
    arguments = {"embedding": [reference], "confusion": ["sgt_reliability"], "sankey": ["sgt_reliability"]}
    axes = getattr(pl, name)(query, *arguments.get(name, ()), **{"show": False} | options)
    return axes and np.ravel(axes)[0].figure


def texts(figure):
    figure.canvas.draw()
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def pixels(figure):
    figure.canvas.draw()
    return np.array(figure.canvas.buffer_rgba())


@pytest.mark.parametrize("name", OF_TYPES)
def test_any_label_is_shown_as_it_is_and_within_the_figure(name, labelled, reference_of):
    types = ["_doublet", r"$\nosuchsymbol$", "Tem/Temra <b>", "γδ T cell of the small intestine, cycling"]
    query = labelled(types)
    with plt.rc_context({"font.size": 14, "axes.grid": True}):  # As `scanpy.set_figure_params` leaves them.
        figure = plot(name, query, reference_of(query))
    figure.set_dpi(72)
    drawn_texts = texts(figure)
    for label in types:
        shown = [text for text in drawn_texts if text.get_text().replace("\n", " ").startswith(label)]
        assert shown
        assert all(figure.bbox.contains(*corner) for text in shown for corner in text.get_window_extent().corners())
    assert not any(line.get_visible() for ax in figure.axes for line in ax.get_xgridlines())


@pytest.mark.parametrize(("n_types", "n_lines"), [(3, 2), (13, 1), (47, 1)])
def test_long_names_take_as_many_lines_as_they_have_room_for(labelled, n_types, n_lines):
    types = [f"{number}: CD45RA-positive effector memory T cell, differentiated" for number in range(n_types)]
    ax = pl.confusion(labelled(types)[:55], "sgt_label", show=False)
    ax.figure.canvas.draw()
    assert [name.replace("\n", " ") for name in drawn.names(ax.xaxis)] == types
    for axis in (ax.xaxis, ax.yaxis):
        assert min(name.count("\n") for name in drawn.names(axis)) >= n_lines - 1
        boxes = [text.get_window_extent() for text in axis.get_ticklabels()]
        assert [box.count_overlaps(boxes) for box in boxes] == [1] * n_types


@pytest.mark.parametrize("name", PLOTS)
def test_a_subset_with_numbers_for_labels_looks_the_same_after_saving_and_is_not_changed(
    name, labelled, reference_of, tmp_path
):
    whole = labelled([30, 1, 2])
    subset, reference = whole[whole.obs["sgt_label"] != 30], reference_of(whole)
    subset.copy().write_h5ad(tmp_path / "subset.h5ad")
    backed = ad.read_h5ad(tmp_path / "subset.h5ad", backed="r")
    before = repr(subset), repr(backed), repr(reference)
    np.testing.assert_array_equal(pixels(plot(name, subset, reference)), pixels(plot(name, backed, reference)))
    assert (repr(subset), repr(backed), repr(reference)) == before
    assert subset.is_view
    backed.file.close()


def test_a_type_has_one_colour_in_every_plot_and_in_a_subset(labelled, reference_of):
    query = labelled()
    color = dict(drawn.legend(pl.reliability(query, show=False)[0]))["NK (20)"]
    subset = query[query.obs["sgt_label"] == "NK"]
    assert {
        drawn.legend(pl.reliability(subset, show=False)[0])[0][1],
        drawn.legend(pl.embedding(subset, reference_of(query), basis="umap", show=False)[1])[2][1],
        to_hex(pl.confidence(subset, show=False)[0].patches[0].get_facecolor()),
        to_hex(pl.sankey(subset, "sgt_reliability", show=False).containers[1][0].get_facecolor()),
        drawn.swatches(pl.confusion(subset, "sgt_reliability", show=False).xaxis)[0],
        drawn.swatches(pl.connectivity(subset, show=False)[0].xaxis)[2],
        drawn.swatches(pl.marker_peaks(subset, show=False).xaxis)[0],
        drawn.swatches(pl.evidence(subset, show=False).yaxis)[0],
        drawn.swatches(pl.cnv(subset, show=False).yaxis)[0],
    } == {color}


@pytest.mark.parametrize("name", PLOTS)
def test_a_mudata_is_drawn_as_its_modality(name, transferred):
    of_modality = plot(name, transferred["atac"], transferred["rna"])
    np.testing.assert_array_equal(pixels(plot(name, transferred)), pixels(of_modality))


def test_a_multiome_with_cells_that_lack_peaks():
    data = sgt.datasets.simulate_multiome(300, n_genes=300, n_peaks=3000, n_types=4)
    query, reference = multiome(data["rna"].copy(), data["atac"][:19:-1].copy()), data["rna"]
    query["rna"].obs["sample"] = np.repeat(["a", "b"], [100, 200])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # Of the small size.
        sgt.tl.transfer_labels(query, reference, progress=False)
    sgt.tl.cnv_scores(query, normal=query.obs["sgt_label"].mode()[0])

    commonest = query.obs["sgt_label"].mode()[0]
    for name in OF_TYPES:
        assert any(text.get_text().startswith(commonest) for text in texts(plot(name, query, reference)))
    for column in ("sample", "rna:sample"):
        assert sorted(drawn.names(pl.confusion(query, column, show=False).yaxis)) == ["a (100)", "b (200)"]
    points, _ = drawn.points(pl.confidence(query, show=False)[1])
    expected = zip(np.ravel(query["atac"].X.sum(1)), query.obs["sgt_confidence"][query["atac"].obs_names], strict=True)
    np.testing.assert_allclose(sorted(points.tolist()), sorted(expected))


@pytest.mark.parametrize("name", ONE_PANEL)
def test_given_axes_are_drawn_on_and_neither_moved_nor_shown(name, labelled, monkeypatch):
    monkeypatch.setattr(sc, "settings", SimpleNamespace(autoshow=True))
    figure, (ax, other) = plt.subplots(1, 2, figsize=(9, 3))
    place = ax.get_position().bounds
    assert plot(name, labelled(), ax=ax, show=None) is figure
    assert (ax.has_data(), other.has_data(), plt.get_fignums()) == (True, False, [figure.number])
    assert (ax.get_position().bounds, *figure.get_size_inches()) == (place, 9, 3)


@pytest.mark.parametrize(("show", "autoshow", "shown"), [(None, True, 1), (None, False, 0), (True, False, 1)])
def test_axes_are_returned_unless_shown(labelled, show, autoshow, shown, monkeypatch):
    calls = []
    monkeypatch.setattr(plt, "show", lambda: calls.append(plt.gcf()))
    monkeypatch.setattr(sc, "settings", SimpleNamespace(autoshow=autoshow))
    axes = pl.reliability(labelled(), show=show)
    assert len(calls) == shown
    assert axes == (None if shown else plt.gcf().axes)


@pytest.mark.parametrize("name", OF_TYPES)
def test_no_cells_is_an_error_that_leaves_no_figure(name, labelled, reference_of):
    query = labelled()
    with pytest.raises(ValueError, match="no cells"):
        plot(name, query[:0], reference_of(query))
    assert plt.get_fignums() == []


@pytest.mark.slow  # Importing muon 0.2 compiles UMAP.
@pytest.mark.filterwarnings("ignore:The set_bad function:PendingDeprecationWarning")  # In scanpy's own plot.
@pytest.mark.filterwarnings("ignore::FutureWarning:(muon|mudata)")
@pytest.mark.parametrize("column", ["sgt_label", "sgt_reliability"])
def test_scanpy_and_muon_draw_the_cells_as_we_do(column, transferred):
    import muon as mu

    mdata = transferred.copy()
    atac = mdata["atac"]
    atac.obsm["X_umap"] = np.random.default_rng(0).normal(size=(atac.n_obs, 2))
    mdata.obsm["X_umap"] = atac.obsm["X_umap"].copy()
    points, colors = drawn.points(pl.reliability(mdata, show=False)[column == "sgt_reliability"])
    for ax in (
        sc.pl.umap(atac, color=column, legend_loc="none", show=False),
        mu.pl.embedding(mdata, "umap", color=f"atac:{column}", legend_loc="none", show=False),
        mu.pl.embedding(atac, "umap", color=column, legend_loc="none", show=False),
    ):
        np.testing.assert_allclose(drawn.points(ax)[0], points)
        assert drawn.points(ax)[1] == colors

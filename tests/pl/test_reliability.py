from types import SimpleNamespace

import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from matplotlib.colors import to_hex

from scgraphtransfer import metrics, pl
from scgraphtransfer._keys import RELIABILITY_LEVELS, Keys
from scgraphtransfer.datasets._multiome import multiome
from scgraphtransfer.pl import _layout
from scgraphtransfer.pl._colors import RELIABILITY_COLORS


def labelled(types=("T", "B", "NK"), n_cells=60, key="sgt"):
    """A query with a result: one blob for each type, and a UMAP whose first coordinate is the cell's row."""
    keys, rows = Keys(key), np.arange(n_cells)
    codes = rows % len(types)
    obs = {
        keys.label: pd.Categorical.from_codes(codes, types),
        keys.reliability: pd.Categorical.from_codes(np.digitize(rows, [40, 55]), RELIABILITY_LEVELS),
    }
    embedding = np.random.default_rng(0).normal(size=(n_cells, 8)) + 10 * np.eye(8)[codes % 8]
    obsm = {keys.embedding: embedding, "X_umap": np.column_stack([rows, codes]).astype(float)}
    return ad.AnnData(obs=pd.DataFrame(obs, index=rows.astype(str)), obsm=obsm)


def drawn(ax):
    """The points and their colours, from left to right."""
    (cells,) = ax.collections
    order = np.argsort(cells.get_offsets()[:, 0])
    return np.asarray(cells.get_offsets())[order], [to_hex(color) for color in cells.get_facecolors()[order]]


def legend(ax):
    entries = zip(ax.get_legend().get_texts(), ax.get_legend().legend_handles, strict=True)
    return [(text.get_text(), to_hex(handle.get_color())) for text, handle in entries]


def test_each_cell_is_drawn_on_the_umap_in_its_colours():
    query = labelled(key="other")
    query.uns["other_label_colors"] = ["#ff0000", "#00ff00", "#0000ff"]
    by_label, by_reliability = pl.reliability(query, key="other", show=False)
    for ax in (by_label, by_reliability):
        np.testing.assert_array_equal(drawn(ax)[0], query.obsm["X_umap"])
    assert drawn(by_label)[1] == ["#ff0000", "#00ff00", "#0000ff"] * 20
    assert legend(by_label) == [("T (20)", "#ff0000"), ("B (20)", "#00ff00"), ("NK (20)", "#0000ff")]
    assert drawn(by_reliability)[1] == [RELIABILITY_COLORS[level] for level in query.obs["other_reliability"]]
    assert [text for text, _ in legend(by_reliability)] == ["confident (40)", "ambiguous (15)", "unknown (5)"]


def test_a_type_without_cells_is_not_listed_and_shifts_no_colour():
    query = labelled()
    query.obs.loc[query.obs["sgt_label"] == "T", "sgt_label"] = "NK"
    query.uns["sgt_label_colors"] = ["#ff0000", "#00ff00", "#0000ff"]
    assert legend(pl.reliability(query, show=False)[0]) == [("B (20)", "#00ff00"), ("NK (40)", "#0000ff")]


@pytest.mark.filterwarnings("ignore:The set_bad function:PendingDeprecationWarning")  # In scanpy's own plot.
@pytest.mark.parametrize("n_types", [3, 15, 25, 47])
def test_default_colours_are_those_of_scanpy(n_types):
    query = labelled([f"type {number}" for number in range(n_types)])
    ours = [color for _, color in legend(pl.reliability(query, show=False)[0])]
    sc.pl.umap(query, color="sgt_label", show=False)
    assert ours == [to_hex(color) for color in query.uns["sgt_label_colors"]]


@pytest.mark.parametrize("basis", ["sgt", "X_sgt"])
def test_basis_chooses_the_embedding(basis):
    query = labelled()
    points, _ = drawn(pl.reliability(query, basis=basis, show=False)[0])
    np.testing.assert_array_equal(points, sorted(query.obsm["X_sgt"][:, :2].tolist()))


def test_a_mudata_lends_its_umap_to_the_right_cells():
    query = labelled()[::-2].copy()
    umap = query.obsm.pop("X_umap")
    mdata = multiome(ad.AnnData(obs=labelled().obs[[]]), query)
    mdata.obsm["X_umap"] = labelled()[mdata.obs_names].obsm["X_umap"].copy()
    points, colors = drawn(pl.reliability(mdata, show=False)[1])
    np.testing.assert_array_equal(points, umap[::-1])
    assert colors == [RELIABILITY_COLORS[level] for level in query.obs["sgt_reliability"][::-1]]


@pytest.mark.parametrize("n_cells", [60, 600])
def test_without_a_umap_the_types_lie_apart_and_nothing_is_stored(n_cells, monkeypatch):
    monkeypatch.setattr(_layout, "N_LANDMARKS", 150)
    query = labelled(n_cells=n_cells)
    del query.obsm["X_umap"]
    before = repr(query)
    points, colors = drawn(pl.reliability(query, show=False)[0])
    assert len(np.unique(points, axis=0)) == n_cells
    assert metrics.silhouette_width(points, colors) > 0.6
    assert repr(query) == before


@pytest.mark.parametrize("n_cells", [1, 6])
def test_a_handful_of_cells_can_be_laid_out(n_cells):
    query = labelled(n_cells=n_cells)
    del query.obsm["X_umap"]
    points, _ = drawn(pl.reliability(query, show=False)[0])
    assert np.isfinite(points).sum() == 2 * n_cells


def test_labels_are_shown_as_text():
    types = ["_doublet", r"$\nosuchsymbol$", "Tem/Temra"]
    ax = pl.reliability(labelled(types), show=False)[0]
    ax.figure.canvas.draw()
    assert [text for text, _ in legend(ax)] == [f"{name} (20)" for name in types]


def test_many_long_names_are_numbered_and_fit_beside_full_panels():
    types = [f"CD4-positive, CD25-positive, alpha-beta regulatory T cell of kind {number}" for number in range(47)]
    axes = pl.reliability(labelled(types), show=False)
    figure = axes[0].figure
    figure.canvas.draw()
    assert [(text.get_text(), text.get_position()[1]) for text in axes[0].texts] == [(f"{n + 1}", n) for n in range(47)]
    assert legend(axes[0])[46][0].startswith("47: CD4-positive")
    assert not axes[0].get_legend().get_window_extent().overlaps(axes[1].bbox)
    assert figure.get_tightbbox().width > 0.95 * figure.get_figwidth()
    for ax in axes:
        assert ax.bbox.width / figure.dpi > 4
        assert all(figure.bbox.contains(*corner) for corner in ax.get_legend().get_window_extent().corners())


@pytest.mark.parametrize(("show", "autoshow", "shown"), [(None, True, 1), (None, False, 0), (True, False, 1)])
def test_axes_are_returned_unless_shown(show, autoshow, shown, monkeypatch):
    calls = []
    monkeypatch.setattr(plt, "show", lambda: calls.append(plt.gcf()))
    monkeypatch.setattr(sc, "settings", SimpleNamespace(autoshow=autoshow))
    axes = pl.reliability(labelled(), show=show)
    assert len(calls) == shown
    assert axes == (None if shown else plt.gcf().axes)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"key": "other"}, r"other_label.*Run `sgt.tl.transfer_labels` first"), ({"basis": "pca"}, "no embedding 'pca'")],
)
def test_a_missing_field_is_named_and_no_figure_is_left(options, message):
    with pytest.raises(KeyError, match=message):
        pl.reliability(labelled(), **options)
    assert plt.get_fignums() == []

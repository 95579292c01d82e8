import anndata as ad
import matplotlib.pyplot as plt
import numpy as np
import pytest
import scanpy as sc
from matplotlib.colors import to_hex

from scgraphtransfer import metrics, pl
from scgraphtransfer._keys import RELIABILITY_COLORS
from scgraphtransfer.datasets._multiome import multiome
from scgraphtransfer.pl import _positions
from tests.pl import drawn
from tests.pl.drawn import legend


def test_each_cell_is_drawn_on_the_umap_in_its_colours(labelled):
    query = labelled(key="other")
    query.uns["other_label_colors"] = ["#ff0000", "#00ff00", "#0000ff"]
    by_label, by_reliability = pl.reliability(query, key="other", show=False)
    for ax in (by_label, by_reliability):
        np.testing.assert_array_equal(drawn.points(ax)[0], query.obsm["X_umap"])
    assert drawn.points(by_label)[1] == ["#ff0000", "#00ff00", "#0000ff"] * 20
    assert legend(by_label) == [("T (20)", "#ff0000"), ("B (20)", "#00ff00"), ("NK (20)", "#0000ff")]
    assert drawn.points(by_reliability)[1] == [RELIABILITY_COLORS[level] for level in query.obs["other_reliability"]]
    assert [text for text, _ in legend(by_reliability)] == ["confident (40)", "ambiguous (15)", "unknown (5)"]


def test_a_type_without_cells_is_not_listed_and_shifts_no_colour(labelled):
    query = labelled()
    query.obs.loc[query.obs["sgt_label"] == "T", "sgt_label"] = "NK"
    query.uns["sgt_label_colors"] = ["#ff0000", "#00ff00", "#0000ff"]
    assert legend(pl.reliability(query, show=False)[0]) == [("B (20)", "#00ff00"), ("NK (40)", "#0000ff")]


@pytest.mark.filterwarnings("ignore:The set_bad function:PendingDeprecationWarning")  # In scanpy's own plot.
@pytest.mark.parametrize("n_types", [3, 15, 25, 47])
def test_default_colours_are_those_of_scanpy(labelled, n_types):
    query = labelled([f"type {number}" for number in range(n_types)])
    ours = [color for _, color in legend(pl.reliability(query, show=False)[0])]
    sc.pl.umap(query, color="sgt_label", show=False)
    assert ours == [to_hex(color) for color in query.uns["sgt_label_colors"]]


@pytest.mark.parametrize("basis", ["sgt", "X_sgt"])
def test_basis_chooses_the_embedding(labelled, basis):
    query = labelled()
    points, _ = drawn.points(pl.reliability(query, basis=basis, show=False)[0])
    np.testing.assert_array_equal(points, sorted(query.obsm["X_sgt"][:, :2].tolist()))


def test_a_mudata_lends_its_umap_to_the_right_cells(labelled):
    query = labelled()[::-2].copy()
    umap = query.obsm.pop("X_umap")
    mdata = multiome(ad.AnnData(obs=labelled().obs[[]]), query)
    mdata.obsm["X_umap"] = labelled()[mdata.obs_names].obsm["X_umap"].copy()
    points, colors = drawn.points(pl.reliability(mdata, show=False)[1])
    np.testing.assert_array_equal(points, umap[::-1])
    assert colors == [RELIABILITY_COLORS[level] for level in query.obs["sgt_reliability"][::-1]]


@pytest.mark.parametrize("n_cells", [60, 600])
def test_without_a_umap_the_types_lie_apart_and_nothing_is_stored(labelled, n_cells, monkeypatch):
    monkeypatch.setattr(_positions, "N_LANDMARKS", 150)
    query = labelled(n_cells=n_cells)
    del query.obsm["X_umap"]
    before = repr(query)
    points, colors = drawn.points(pl.reliability(query, show=False)[0])
    assert len(np.unique(points, axis=0)) == n_cells
    assert metrics.silhouette_width(points, colors) > 0.6
    assert repr(query) == before


@pytest.mark.parametrize("n_cells", [1, 6])
def test_a_handful_of_cells_can_be_laid_out(labelled, n_cells):
    query = labelled(n_cells=n_cells)
    del query.obsm["X_umap"]
    points, _ = drawn.points(pl.reliability(query, show=False)[0])
    assert np.isfinite(points).sum() == 2 * n_cells


def test_many_long_names_are_numbered_and_fit_beside_full_panels(labelled):
    types = [f"CD4-positive, CD25-positive, alpha-beta regulatory T cell of kind {number}" for number in range(47)]
    axes = pl.reliability(labelled(types), show=False)
    figure = axes[0].figure
    figure.canvas.draw()
    assert [text.get_text() for text in axes[0].texts] == [f"{n + 1}" for n in range(47)]
    np.testing.assert_allclose([text.get_position()[1] for text in axes[0].texts], range(47), atol=3)
    boxes = [text.get_window_extent().padded(-1) for text in axes[0].texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 47
    assert legend(axes[0])[46][0].startswith("47: CD4-positive")
    assert not axes[0].get_legend().get_window_extent().overlaps(axes[1].bbox)
    assert figure.get_tightbbox().width > 0.9 * figure.get_figwidth()
    for ax in axes:
        assert ax.bbox.width / figure.dpi > 4
        assert all(figure.bbox.contains(*corner) for corner in ax.get_legend().get_window_extent().corners())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"key": "other"}, r"other_label.*Run `sgt.tl.transfer_labels` first"), ({"basis": "pca"}, "no embedding 'pca'")],
)
def test_a_missing_field_is_named_and_no_figure_is_left(labelled, options, message):
    with pytest.raises(KeyError, match=message):
        pl.reliability(labelled(), **options)
    assert plt.get_fignums() == []


def test_many_numbered_types_are_marked_by_their_own_numbers(labelled):
    ax = pl.reliability(labelled(range(30)), show=False)[0]
    assert [text.get_text() for text in ax.texts] == [str(number) for number in range(30)]
    assert legend(ax)[0][0] == "0 (2)"


def test_of_many_cells_some_are_drawn_with_all_of_a_rare_type_and_all_are_counted(labelled, monkeypatch):
    monkeypatch.setattr(_positions, "MAX_POINTS", 200)
    query = labelled(n_cells=3000)
    query.obs.loc[(query.obs["sgt_label"] == "NK") & (np.arange(3000) > 15), "sgt_label"] = "T"
    ax = pl.reliability(query, show=False)[0]
    points, colors = drawn.points(ax)
    entries = legend(ax)
    assert 200 <= len(points) <= 205
    assert [text for text, _ in entries] == ["T (1,995)", "B (1,000)", "NK (5)"]
    assert points[np.array(colors) == entries[2][1], 0].tolist() == [2, 5, 8, 11, 14]


def test_labels_that_the_user_added_or_removed_are_drawn_too(labelled):
    query = labelled()
    before = dict(legend(pl.reliability(query, show=False)[0]))
    query.obs["sgt_label"] = ["doublet", None, "B", *query.obs["sgt_label"][3:]]
    after = dict(legend(pl.reliability(query, show=False)[0]))
    assert [*after] == ["B (20)", "NK (19)", "T (19)", "doublet (1)", "(no value) (1)"]
    assert after["T (19)"] == before["T (20)"]
    assert len({*after.values()}) == 5


def test_groups_that_are_numbers_are_written_on_their_cells(labelled):
    ax = pl.reliability(labelled([7, 8, 9]), show=False)[0]
    assert {text.get_text(): round(text.get_position()[1]) for text in ax.texts} == {"7": 0, "8": 1, "9": 2}

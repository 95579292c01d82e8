import numpy as np
import pytest
from matplotlib.colors import to_hex

import scgraphtransfer as sgt
from scgraphtransfer import pl
from scgraphtransfer.pl._evidence import ALARM
from tests.pl import drawn


def words(ax):
    return [text.get_text() for text in ax.texts]


def test_the_dots_and_bars_are_the_table(transferred):
    ax = pl.evidence(transferred, n_genes=3, show=False)
    table = sgt.tl.evidence(transferred).groupby("label", sort=False).head(3)
    assert drawn.names(ax.xaxis) == 2 * table["gene"].tolist()
    assert drawn.names(ax.yaxis) == [f"{row.label} ({row.n_cells})" for row in table[::3].itertuples()]
    own = np.arange(len(table)) // 3, np.arange(len(table))
    for side, dots, columns in zip(("reference", "query"), ax.collections, np.split(ax.get_xticks(), 2), strict=True):
        places, colors, areas = (
            np.reshape(values, (-1, len(table), *values.shape[1:]))[own]
            for values in (dots.get_offsets(), dots.get_array(), dots.get_sizes())
        )
        np.testing.assert_allclose(places, np.column_stack([columns, own[0]]))
        np.testing.assert_allclose(colors, table[f"{side}_log2fc"], rtol=1e-5)
        per_share = (areas / table[f"{side}_fraction"])[areas < areas.max()]
        np.testing.assert_allclose(per_share, per_share.iloc[0], rtol=1e-5)
    full, filled = ([bar.get_width() for bar in bars] for bars in ax.containers)
    np.testing.assert_allclose(np.divide(filled, full), table["support"][::3])


def test_unsupported_and_small_labels_are_marked(labelled):
    query = labelled()
    query.obs["sgt_label"] = query.obs["sgt_label"].cat.rename_categories(["T", "NK", "B"])
    ax = pl.evidence(query[(query.obs["sgt_label"] != "NK") | (np.arange(60) < 6)], show=False)
    assert drawn.names(ax.yaxis) == ["T (20)", "B (20)", "NK (2)"]
    assert [word[5:] for word in words(ax)[-3:]] == ["", "not supported", "not supported, few cells"]
    assert [to_hex(text.get_color()) == ALARM for text in ax.get_yticklabels()] == [False, True, True]


def test_groups_sit_by_the_type_that_judges_them_and_share_its_markers(labelled):
    query = labelled()
    query.obs["mine"] = np.tile(["z", "B", None, "a", "B", None], 10)
    ax = pl.evidence(query, "mine", n_genes=1, show=False)
    assert drawn.names(ax.yaxis) == ["a, as T (10)", "z, as T (10)", "B (20)"]
    assert drawn.names(ax.xaxis) == ["G0", "G4"] * 2


def test_a_marker_that_was_not_measured_gives_way_to_the_next(labelled):
    query = labelled(n_cells=600)
    query.obsm["sgt_markers"] = query.obsm["sgt_markers"].multiply(np.arange(13) > 0).tocsr()
    assert drawn.names(pl.evidence(query, n_genes=2, show=False).xaxis)[:4] == ["G1", "G2", "G4", "G5"]


@pytest.mark.parametrize(
    ("slope", "kind", "title", "ratio"),
    [(1.0, "peaks", "Query", 1), (0.4, "peaks", "Query: gene activity", 0.4), (0.4, "expression", "Query", 1)],
)
def test_only_gene_activity_is_called_so_and_has_its_own_scale(labelled, slope, kind, title, ratio):
    query = labelled()
    query.uns["sgt"]["markers"]["slope"], query.uns["sgt"]["params"]["query_kind"] = slope, kind
    ax = pl.evidence(query, show=False)
    assert words(ax)[:2] == ["Reference", title]
    assert ax.collections[1].norm.vmax == pytest.approx(ratio * ax.collections[0].norm.vmax)


def test_many_types_are_stacked_and_no_names_overlap(labelled):
    types = [f"{number}: CD45RA-positive effector memory T cell, differentiated" for number in range(47)]
    ax = pl.evidence(labelled(types, 470), show=False)
    ax.figure.canvas.draw()
    reference, query = (dots.get_offsets() for dots in ax.collections)
    np.testing.assert_array_equal(reference[:, 0], query[:, 0])
    assert reference[:, 1].max() < query[:, 1].min()
    assert drawn.names(ax.yaxis)[::47] == [f"{types[0]} (100)", f"{types[0]} (10)"]
    for texts in (ax.get_xticklabels(), ax.get_yticklabels()):
        boxes = [text.get_window_extent() for text in texts]
        assert [box.count_overlaps(boxes) for box in boxes] == [1] * 94


def test_what_cannot_be_drawn_is_refused(labelled):
    query = labelled()
    with pytest.raises(ValueError, match="`n_genes` must be positive"):
        pl.evidence(query, n_genes=0)
    del query.obsm["sgt_markers"]
    with pytest.raises(KeyError, match="no markers"):
        pl.evidence(query)

"""`confusion` and `sankey`."""

import numpy as np
import pytest
from matplotlib.colors import to_hex

from scgraphtransfer import pl
from scgraphtransfer._keys import RELIABILITY_COLORS
from tests.pl import drawn

RED, GREEN, BLUE = COLORS = ["#ff0000", "#00ff00", "#0000ff"]
ROWS = ["T (3)", "B (1)", "plasma (2)", "NK (2)", "(no value) (1)"]
COUNTS = np.array([[2, 0, 1], [1, 0, 0], [0, 2, 0], [0, 0, 2], [0, 0, 1]])


@pytest.fixture
def query(labelled):
    query = labelled(n_cells=9)
    query.obs.loc["7", "sgt_label"] = "NK"
    query.obs["known"] = ["T", "plasma", "T", "T", "plasma", "NK", "B", None, "NK"]
    query.uns["sgt_label_colors"] = COLORS
    return query


def test_confusion_colours_shares_of_rows_and_writes_counts(query):
    ax = pl.confusion(query, "known", show=False)
    np.testing.assert_allclose(drawn.matrix(ax), COUNTS / COUNTS.sum(axis=1, keepdims=True))
    assert ax.images[0].get_clim() == (0, 1)
    written = {text.get_position()[::-1]: int(text.get_text()) for text in ax.texts}
    assert written == {place: count for place, count in np.ndenumerate(COUNTS) if count}
    assert (drawn.names(ax.yaxis), drawn.names(ax.xaxis)) == (ROWS, ["T", "B", "NK"])
    assert (drawn.swatches(ax.yaxis), drawn.swatches(ax.xaxis)) == ([RED, GREEN, "none", BLUE, "none"], COLORS)


def test_cells_of_no_group_come_last_whatever_their_labels(query):
    query.obs["known"] = query.obs["known"].mask(query.obs["sgt_label"] == "T")
    assert drawn.names(pl.confusion(query, "known", show=False).yaxis)[-1] == "(no value) (4)"


def test_a_type_that_no_cell_got_keeps_its_column_only_if_it_has_a_row(query):
    subset = query[query.obs["sgt_label"] != "B"]
    ax = pl.confusion(subset, "known", show=False)
    assert drawn.names(ax.xaxis) == ["T", "B", "NK"]
    assert not drawn.matrix(ax)[:, 1].any()
    assert drawn.names(pl.confusion(subset, "sgt_reliability", show=False).xaxis) == ["T", "NK"]


def test_ribbons_join_their_bars_and_are_as_thick_as_they_have_cells(query):
    ax = pl.sankey(query, "known", show=False)
    assert [text.get_text() for text in ax.texts] == [*ROWS, "T (3)", "B (2)", "NK (4)"]
    left, right = ax.containers
    np.testing.assert_allclose([bar.get_height() for bar in left], COUNTS.sum(axis=1))
    np.testing.assert_allclose([bar.get_height() for bar in right], COUNTS.sum(axis=0))
    middles = [bar.get_center()[1] for bar in (*left, *right)]
    np.testing.assert_allclose([text.get_position()[1] for text in ax.texts], middles)

    (ribbons,) = ax.collections
    found, edges = np.zeros((2, *COUNTS.shape)), ([], [])
    for path, color in zip(ribbons.get_paths(), ribbons.get_facecolors(), strict=True):
        ends = [path.vertices[path.vertices[:, 0] == x, 1] for x in (0, 1)]
        row, column = (
            next(i for i, bar in enumerate(bars) if bar.get_y() < end.mean() < bar.get_y() + bar.get_height())
            for bars, end in zip((left, right), ends, strict=True)
        )
        found[:, row, column] = [np.ptp(end) for end in ends]
        assert to_hex(color) == COLORS[column]
        for side, end in zip(edges, ends, strict=True):
            side.append((end.min(), end.max()))
    np.testing.assert_allclose(found, [COUNTS, COUNTS])
    for side in edges:
        assert (np.diff(np.ravel(sorted(side))) > -1e-9).all(), "ribbons overlap at a bar"


@pytest.mark.parametrize(
    ("third", "last"), [("NK", "(unknown)"), ("unknown", "(unknown)"), ("(unknown)", "((unknown))")]
)
def test_unknown_cells_are_counted_apart_from_every_type(labelled, third, last):
    query = labelled(["T", "B", third])
    query.obs["known"] = query.obs["sgt_label"].cat.rename_categories(["x", "y", "z"])
    ax = pl.confusion(query, "known", show=False)
    assert drawn.names(ax.xaxis) == ["T", "B", third, last]
    np.testing.assert_allclose(20 * drawn.matrix(ax), [[19, 0, 0, 1], [0, 18, 0, 2], [0, 0, 18, 2]])
    assert drawn.swatches(ax.xaxis)[-1] == RELIABILITY_COLORS["unknown"]
    right = [text.get_text() for text in pl.sankey(query, "known", show=False).texts][3:]
    assert right == ["T (19)", "B (18)", f"{third} (18)", f"{last} (5)"]


def test_unknown_cells_leave_their_group_only_for_a_type_that_the_user_named_for_them(labelled):
    query = labelled()
    labels = query.obs["sgt_label"].astype(str).replace({"T": "T cell"})
    labels.iloc[[0, 58, 59]] = ["nan", "DC", "DC"]
    query.obs["sgt_label"] = labels
    right = [text.get_text() for text in pl.sankey(query, "sgt_reliability", show=False).texts][3:]
    assert right == ["B (18)", "DC (2)", "NK (18)", "T cell (18)", "(no value) (1)", "(unknown) (3)"]


def test_the_names_of_rare_groups_do_not_overlap(labelled):
    query = labelled([f"type {number}" for number in range(47)], 5000)
    query.obs["sgt_label"] = query.obs["sgt_label"].where(np.arange(5000) < 47, "type 20")
    ax = pl.sankey(query, "sgt_reliability", show=False)
    boxes = [text.get_window_extent().padded(-0.5) for text in ax.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 51


@pytest.mark.parametrize("plot", [pl.confusion, pl.sankey])
@pytest.mark.parametrize(
    ("key", "message"), [("sgt_lable", "Likely columns: .*sgt_label"), ("sgt_confidence", "400 different values")]
)
def test_a_column_that_holds_no_groups_is_refused(labelled, plot, key, message):
    with pytest.raises(ValueError, match=message):
        plot(labelled(n_cells=400), key)

import numpy as np
import pytest
from matplotlib.colors import to_hex

from scgraphtransfer import pl
from scgraphtransfer._keys import RELIABILITY_COLORS
from scgraphtransfer.pl import _depth
from tests.pl import drawn


def test_boxes_are_the_percentiles_of_each_type(labelled):
    query = labelled()
    query.uns["sgt_label_colors"] = ["#ff0000", "#00ff00", "#0000ff"]
    ax = pl.confidence(query, show=False)[0]
    expected = np.percentile(query.obs["sgt_confidence"].to_numpy().reshape(20, 3), [5, 25, 50, 75, 95], axis=0).T
    boxes = [(box.get_x(), box.get_x() + box.get_width()) for box in ax.patches]
    np.testing.assert_allclose(boxes, expected[:, [1, 3]])
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[..., 0], expected[:, [0, 4]])
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.column_stack([expected[:, 2], range(3)]))
    assert drawn.names(ax.yaxis) == ["T (20)", "B (20)", "NK (20)"]
    assert [to_hex(box.get_facecolor()) for box in ax.patches] == query.uns["sgt_label_colors"]


def test_confidence_is_drawn_against_the_sum_of_counts(labelled):
    query, rows = labelled(), np.arange(60)
    ax = pl.confidence(query, show=False)[1]
    points, colors = drawn.points(ax)
    np.testing.assert_allclose(points, np.column_stack([rows + 1, rows / 60]))
    assert colors == [RELIABILITY_COLORS[level] for level in query.obs["sgt_reliability"]]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), [(middle + 1, middle / 60) for middle in (9.5, 29.5, 49.5)])
    assert ax.get_xlabel() == "Counts in peaks"


def test_the_layer_of_the_transfer_is_read_for_a_bounded_number_of_cells(labelled, monkeypatch):
    monkeypatch.setattr(_depth, "MAX_CELLS", 25)
    query = labelled()
    query.layers["fragments"] = query.X.copy()
    query.X[:, 0] = 7
    query.uns["sgt"]["params"]["layer"] = "fragments"
    points, _ = drawn.points(pl.confidence(query, show=False)[1])
    assert len(points) == 25
    np.testing.assert_allclose(points[:, 0], 60 * points[:, 1] + 1)


def test_a_named_column_keeps_zeros_in_view_and_leaves_out_what_is_missing(labelled):
    query = labelled()
    query.obs["fragments"] = [0, np.nan, *range(200, 6000, 100)]
    ax = pl.confidence(query, depth_key="fragments", show=False)[1]
    assert drawn.points(ax)[0][:, 0].tolist() == [0, *range(200, 6000, 100)]
    assert ax.get_xlim()[0] < 0
    assert (ax.get_xlabel(), ax.get_xscale()) == ("fragments", "symlog")


@pytest.mark.parametrize("values", [None, -np.ones((60, 30))], ids=["dropped", "scaled"])
def test_without_counts_there_is_a_warning_and_one_panel(labelled, values):
    query = labelled()
    query.X = None
    query.X = values
    with pytest.warns(UserWarning, match="no counts.*depth_key"):
        assert len(pl.confidence(query, show=False)) == 1


@pytest.mark.parametrize(("column", "message"), [("sgt_label", "column of numbers"), ("absent", "not a column")])
def test_a_column_that_holds_no_depths_is_refused(labelled, column, message):
    with pytest.raises(ValueError, match=message):
        pl.confidence(labelled(), depth_key=column)

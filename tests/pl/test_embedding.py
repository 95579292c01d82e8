import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_hex

from scgraphtransfer import metrics, pl
from scgraphtransfer.pl._embedding import SIDE_COLORS
from tests.pl import drawn

RED, GREEN, BLUE = COLORS = ["#ff0000", "#00ff00", "#0000ff"]


def test_both_sides_are_drawn_by_side_and_by_type(labelled, reference_of):
    query = labelled()
    reference = reference_of(query)
    query.uns["sgt_label_colors"] = COLORS
    by_side, by_type = pl.embedding(query, reference, basis="umap", show=False)
    for ax in (by_side, by_type):
        np.testing.assert_array_equal(drawn.points(ax)[0], np.vstack([reference.obsm["X_umap"], query.obsm["X_umap"]]))
    assert drawn.points(by_side)[1] == [SIDE_COLORS["reference"]] * 30 + [SIDE_COLORS["query"]] * 60
    assert [text for text, _ in drawn.legend(by_side)] == ["reference (30)", "query (60)"]
    assert drawn.points(by_type)[1] == COLORS * 30
    assert drawn.legend(by_type) == [("T (30)", RED), ("B (30)", GREEN), ("NK (30)", BLUE)]


def test_by_default_the_joint_embedding_is_laid_out_and_not_two_umaps(labelled, reference_of):
    query = labelled()
    by_side, by_type = pl.embedding(query, reference_of(query), show=False)
    assert metrics.silhouette_width(*drawn.points(by_type)) > 0.6
    assert metrics.silhouette_width(*drawn.points(by_side)) < 0.1


def test_a_small_side_is_not_buried(labelled, reference_of):
    query = labelled(n_cells=3000)
    ax = pl.embedding(query, reference_of(query), basis="umap", show=False)[0]
    on_top = [to_hex(color) for color in ax.collections[0].get_facecolors()[-60:]]
    assert on_top.count(SIDE_COLORS["reference"]) == 30


def test_types_that_a_subset_lost_have_the_colours_of_the_reference(labelled, reference_of):
    query = labelled()
    reference = reference_of(query)
    query.uns["sgt_label_colors"] = reference.uns["cell_type_colors"] = COLORS
    reference.obs.loc["0", "cell_type"] = None
    subset = query[query.obs["sgt_label"] == "NK"].copy()
    entries = drawn.legend(pl.embedding(subset, reference, basis="umap", show=False)[1])
    assert entries[:3] == [("T (9)", RED), ("B (10)", GREEN), ("NK (30)", BLUE)]
    assert entries[3][0] == "(no value) (1)"


def test_two_types_never_share_a_colour(labelled, reference_of):
    query = labelled()
    subset = query[query.obs["sgt_label"] == "NK"].copy()
    subset.uns["sgt_label_colors"] = ["#1f77b4"]  # What scanpy gives the only type, and would have given T.
    colors = [
        color for _, color in drawn.legend(pl.embedding(subset, reference_of(query), basis="umap", show=False)[1])
    ]
    assert colors[2] == "#1f77b4"
    assert len(set(colors)) == 3


def test_what_cannot_be_drawn_together_is_refused(labelled, reference_of):
    query = labelled()
    reference = reference_of(query)
    with pytest.raises(ValueError, match="Pass the `reference`"):
        pl.embedding(query)
    del reference.obsm["X_umap"]
    with pytest.raises(KeyError, match="reference has no embedding 'umap'"):
        pl.embedding(query, reference, basis="umap")
    reference.uns["sgt_reference_run_id"] = "second"
    with pytest.raises(ValueError, match="different runs"):
        pl.embedding(query, reference)
    del reference.obsm["X_sgt"]
    with pytest.raises(KeyError, match=r"reference has no `obsm\[.*X_sgt"):
        pl.embedding(query, reference)
    assert plt.get_fignums() == []

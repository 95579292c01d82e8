import numpy as np
import pandas as pd
import pytest
from mudata import MuData

from scgraphtransfer._read import find_query, find_sides, read_activity, read_embedding, read_labels, read_side

pytestmark = [
    pytest.mark.filterwarnings("ignore:From 0.4 .update:FutureWarning"),
    pytest.mark.filterwarnings("ignore:.*names are not unique:UserWarning"),
    pytest.mark.filterwarnings("ignore:.*[Dd]uplicated obs_names:UserWarning"),
]


def labels_of(rna, values):
    rna.obs["label"] = values
    return read_labels(rna, "label", parent=None)


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (["Tem/Temra", "CD4+", "Müller"], ["CD4+", "Müller", "Tem/Temra"]),
        (["c10", "c2", "c1"], ["c1", "c2", "c10"]),
        ([10, 2, -1], [-1, 2, 10]),
        ([True, False, True], [False, True]),
        ([1, "T", 1], ["1", "T"]),
    ],
)
def test_label_values(rna, values, classes):
    labels = labels_of(rna, values * 100)
    assert labels.classes.tolist() == classes
    assert [str(label) for label in labels.classes[labels.codes[:3]]] == [str(value) for value in values]


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA, "", "nan"])
def test_missing_labels(rna, missing):
    labels = labels_of(rna, ["T", missing, "B"] * 100)
    assert labels.codes[:3].tolist() == [1, -1, 0]
    assert "100 cells without a label" in labels.notes["labels"]


def test_order_and_colours_of_used_categories(rna):
    rna.uns["label_colors"] = np.array(["red", "green", "blue"])
    labels = labels_of(rna, pd.Categorical(["T"] * 299 + ["B"], categories=["T", "unused", "B"]))
    assert (labels.classes.tolist(), labels.colors, labels.codes[-1]) == (["T", "B"], ["red", "blue"], 1)
    rna.uns["label_colors"] = ["red"]
    assert read_labels(rna, "label", parent=None).colors is None


def test_hundreds_of_classes(rna):
    assert labels_of(rna, np.arange(300) % 250).codes.tolist() == (np.arange(300) % 250).tolist()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("T", "at least two cell types, but it holds 'T'"),
        (None, "holds none"),
        (np.linspace(0, 1, 300), "not cell types"),
    ],
)
def test_unusable_labels(rna, values, message):
    with pytest.raises(ValueError, match=message):
        labels_of(rna, values)


def test_wrong_label_key(rna):
    rna.obs = rna.obs.assign(donor="a", annotation="b", n_counts=0.5)
    with pytest.raises(ValueError, match=r"`label_key='celltype'`.*Likely columns: 'cell_type', 'annotation'\."):
        read_labels(rna, "celltype", parent=None)


@pytest.mark.parametrize("barcodes", ["distinct", "shared", "repeated"])
@pytest.mark.parametrize("view", [False, True])
def test_labels_in_mdata_obs(rna, atac, barcodes, view):
    atac.obs_names = atac.obs_names[::-1] if barcodes == "shared" else "atac_" + atac.obs_names
    if barcodes == "repeated":
        rna.obs_names = [f"cell{i // 2}" for i in range(300)]
    mdata = MuData({"atac": atac, "rna": rna})
    mdata.obs["kind"] = np.array([None, *rna.obs["cell_type"]], dtype=object)[mdata.obsmap["rna"].ravel().astype(int)]
    mdata.uns["kind_colors"] = ["red", "green", "blue"]
    if view:
        mdata = mdata[(mdata.obs["kind"] != "NK").to_numpy()]
    labels = read_labels(mdata["rna"], "kind", parent=mdata)
    assert labels.classes[labels.codes].tolist() == mdata["rna"].obs["cell_type"].tolist()
    assert labels.colors[0] == "red"


def test_stale_mdata_obs(rna, atac):
    mdata = MuData({"rna": rna, "atac": atac})
    mdata.obs["kind"] = rna.obs["cell_type"]
    mdata.mod["rna"] = rna[:9:-1].copy()
    labels = read_labels(mdata["rna"], "kind", parent=mdata)
    assert labels.classes[labels.codes].tolist() == mdata["rna"].obs["cell_type"].tolist()
    renamed = rna.copy()
    renamed.obs_names = "new " + rna.obs_names
    mdata.mod["rna"] = renamed
    with pytest.raises(ValueError, match=r"Call `mdata.update\(\)`"):
        read_labels(mdata["rna"], "kind", parent=mdata)


def test_batches(rna):
    rna.obs["donor"] = pd.Categorical(["b", None, "a"] * 100, categories=["a", "unused", "b"])
    assert read_side(rna, role="query", batch_key="donor").batches[:3].tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match=r"`reference_batch_key='Donor'`.*'donor'"):
        read_side(rna, role="reference", batch_key="Donor")


def test_find_sides(rna, atac):
    mdata = MuData({"gex": rna, "peaks": atac})
    mods = {"reference_mod": "gex", "query_mod": "peaks"}
    for sides, parent in ((find_sides(mdata, None, **mods), mdata), (find_sides(atac, rna, **mods), None)):
        query, reference = sides
        assert query.target is atac
        assert reference.target is rna
        assert query.parent is reference.parent is parent
    assert find_query(mdata, "peaks")[0] is atac

    with pytest.raises(ValueError, match=r"no modality 'atac'. Pass `query_mod`: one of 'gex', 'peaks'"):
        find_query(mdata, "atac")
    with pytest.raises(ValueError, match="are both 'gex'"):
        find_sides(mdata, None, reference_mod="gex", query_mod="gex")
    with pytest.raises(ValueError, match="Pass the labelled `reference`"):
        find_sides(atac, None, **mods)
    with pytest.raises(ValueError, match="the same object"):
        find_sides(rna, rna, **mods)
    with pytest.raises(TypeError, match="got str"):
        find_sides("query.h5ad", rna, **mods)


def test_embedding(atac, counts):
    atac.obsm["lsi"] = pd.DataFrame(counts[:, :3].astype(float), index=atac.obs_names)
    embedding = read_embedding(atac, "lsi")
    assert embedding.dtype == np.float32
    np.testing.assert_array_equal(embedding, counts[:, :3])
    with pytest.raises(ValueError, match=r"`use_rep='pca'` is not in the query's `.obsm`: 'lsi'"):
        read_embedding(atac, "pca")


@pytest.mark.parametrize(
    ("stored", "message"),
    [(np.full((300, 2), np.nan), "NaN"), (np.ones((300, 1)), "two or more"), (np.full((300, 2), "a"), "hold numbers")],
)
def test_unusable_embedding(atac, stored, message):
    atac.obsm["lsi"] = stored
    with pytest.raises(ValueError, match=message):
        read_embedding(atac, "lsi")


def test_activity_is_lined_up_by_name(atac, rna, counts):
    side = read_activity(atac[:100], rna[::-1].copy())
    assert side.counts.shape == (100, 400)
    np.testing.assert_array_equal(side.counts.rows(slice(10, None)).toarray(), counts[10:100])
    with pytest.raises(ValueError, match="lacks 1 of the query's 300 cells, such as 'cell0'"):
        read_activity(atac, rna[1:])
    with pytest.raises(ValueError, match="must hold genes"):
        read_activity(atac, atac)


def test_activity_with_repeated_names(atac, rna):
    atac.obs_names = rna.obs_names = [f"cell{i // 2}" for i in range(300)]
    assert read_activity(atac, rna).counts.shape == (300, 400)
    with pytest.raises(ValueError, match="Cell names repeat"):
        read_activity(atac, rna[::-1])

import anndata as ad
import numpy as np
import pandas as pd
import pytest

import scgraphtransfer as sgt

GENES = pd.DataFrame(
    [("Plus", "1", 10_000, 50_000, "+", True), ("Minus", "1", 100_000, 140_000, "-", True),
     ("Linc", "1", 70_000, 72_000, "+", False)],
    columns=["gene", "chrom", "start", "end", "strand", "coding"],
)  # fmt: skip
PLACES = {
    "chr1:9900-10100": ("Plus", 0, "promoter"),
    "chr1:7000-8001": ("Plus", -2000, "promoter"),
    "chr1:7000-8000": ("Plus", -2001, "distal"),
    "chr1:30000-30500": ("Plus", 20_000, "genic"),
    "chr1:70000-70500": ("Plus", 60_000, "distal"),
    "chr1:140500-141000": ("Minus", -501, "promoter"),
    "chr1:110000-110500": ("Minus", 29_500, "genic"),
}


def intervals(names):
    table = pd.Index(names).str.extract(r"(?P<chrom>.+):(?P<start>\d+)-(?P<end>\d+)")
    return table.astype({"start": int, "end": int})


def test_places_peaks_by_strand_without_a_transfer():
    names = [*PLACES, "chr2:100-600"]
    query = ad.AnnData(np.ones((3, len(names)), np.float32), var=pd.DataFrame(index=names))
    table = sgt.tl.annotate_peaks(query, names, genome=GENES).set_index("peak")
    assert {name: tuple(table.loc[name, ["gene", "distance", "region"]]) for name in PLACES} == PLACES
    assert table.loc["chr2:100-600", ["gene", "distance"]].isna().all()
    assert table.loc["chr2:100-600", "region"] == "distal"
    linc = sgt.tl.annotate_peaks(query, ["chr1:70000-70500"], genome=GENES, coding_only=False)
    assert linc[["label", "gene", "distance"]].to_numpy().tolist() == [["all", "Linc", 0]]


def test_extends_the_marker_table_in_the_build_of_the_transfer(mdata, multiome):
    for query in (mdata, multiome):
        markers, table = sgt.tl.marker_peaks(query), sgt.tl.annotate_peaks(query)
        pd.testing.assert_frame_equal(table[markers.columns], markers)
        assert set(table["region"]) == {"promoter", "genic", "distal"}
    some = markers.iloc[::-7]
    pd.testing.assert_frame_equal(sgt.tl.annotate_peaks(multiome, some), table.iloc[::-7])
    assert "gene" not in some


def test_enhancers_on_one_labels_markers_are_enriched_there_alone(atac, tmp_path):
    markers = sgt.tl.marker_peaks(atac)
    label = markers["label"][0]
    own = markers.drop_duplicates("peak", keep=False).query("label == @label")["peak"][::2]
    enhancers = [*own, *atac.var_names[::10]]
    intervals(enhancers).to_csv(tmp_path / "enhancers.bed", sep="\t", header=False, index=False)
    table = sgt.tl.annotate_peaks(atac, enhancers=tmp_path / "enhancers.bed")
    assert table["in_enhancer"].tolist() == table["peak"].isin(enhancers).tolist()
    summary = table.groupby("label", observed=True)[["expected_in_enhancer", "enhancer_p_value"]].mean()
    assert summary["expected_in_enhancer"].between(0.05, 0.2).all()
    assert summary.index[summary["enhancer_p_value"] < 1e-3].tolist() == [label]
    pd.testing.assert_frame_equal(sgt.tl.annotate_peaks(atac, enhancers=intervals(enhancers)), table)


def test_matching_explains_an_overlap_that_comes_from_distance_to_genes(atac):
    everything = sgt.tl.annotate_peaks(atac, atac.var_names)
    promoters = everything.loc[everything["region"] == "promoter", "peak"]
    enhancers = intervals(promoters.sample(frac=0.5, random_state=0))
    table = sgt.tl.annotate_peaks(atac, promoters.sample(150, random_state=1), enhancers=enhancers)
    assert table["in_enhancer"].mean() > 3 * len(enhancers) / atac.n_vars
    assert table["enhancer_p_value"].min() > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"peaks": ["chr1:1-2"]}, "no peaks 'chr1:1-2'"),
        ({"peaks": []}, "is empty"),
        ({"peaks": pd.DataFrame({"name": ["chr1:1-2"]})}, "column 'peak'"),
        ({"peaks": pd.DataFrame({"peak": ["chr1:1-2"], "label": [None]})}, "no label"),
        ({"enhancers": intervals(["NC_000001.11:1-2"])}, "Name the chromosomes alike"),
        ({"genome": "mm10"}, "peaks are of hg38"),
    ],
)
def test_errors_name_the_cause(atac, options, message):
    with pytest.raises(ValueError, match=message):
        sgt.tl.annotate_peaks(atac, **options)


def test_all_peaks_leave_no_background(atac):
    with pytest.raises(ValueError, match="only 0 others"):
        sgt.tl.annotate_peaks(atac, atac.var_names, enhancers=intervals(atac.var_names[:5]))

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scgraphtransfer._match import Genes, Peaks
from scgraphtransfer._read import read_side
from scgraphtransfer._read._features import parse_peaks

CONTIGS = {
    "chr1": "1",
    "1": "1",
    "Chr2L": "2L",
    "chrX": "X",
    "chrM": "MT",
    "MT": "MT",
    "KI270728.1": "KI270728.1",
    "chrUn_GL000195v1": "UN_GL000195V1",
    "chr4_GL456216_random": "4_GL456216_RANDOM",
    "scaffold_12_3": "SCAFFOLD_12_3",
    "HLA-DRB1-15": "HLA-DRB1-15",
}
NUMBERS = [str(i) for i in range(400)]


def intervals(peaks):
    return list(zip(peaks.chrom.tolist(), peaks.start.tolist(), peaks.end.tolist(), strict=True))


def features(adata, role="query", **options):
    return read_side(adata, role=role, **options).features


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.sampled_from(list(CONTIGS)), st.integers(0, 3 * 10**9), st.integers(1, 10**6)), min_size=1),
    st.sampled_from(["{}:{}-{}", "{}-{}-{}", "{}_{}_{}", "{}:{}:{}", "{}.{}.{}", "{}:{:,}-{:,}"]),
)
def test_peak_names(drawn, style):
    peaks, valid = parse_peaks([style.format(contig, start, start + width) for contig, start, width in drawn])
    assert valid.all()
    assert intervals(peaks) == [(CONTIGS[contig], start, start + width) for contig, start, width in drawn]


def test_positions_as_r_prints_them():
    peaks, _ = parse_peaks(["chr1:1e+05-105000", "chr1-1495000-1.5e+06"])
    assert intervals(peaks) == [("1", 100_000, 105_000), ("1", 1_495_000, 1_500_000)]


def test_names_that_are_not_peaks():
    assert not parse_peaks(["", "NKX2-1", "RP11-34P13.7", "chr1:9-3", "chr1:5"])[1].any()


def test_symbols_that_look_like_peaks_stay_genes(rna):
    rna.var_names = ["IGHV3-30-33", *rna.var_names[1:]]
    assert features(rna).names.tolist() == rna.var_names.tolist()


def test_a_malformed_peak_is_left_out(atac):
    atac.var_names = ["chr1:NA-NA", *atac.var_names[1:]]
    side = read_side(atac, role="reference")
    assert side.columns.tolist() == list(range(1, 400))
    assert side.notes["reference_features"] == "399 peaks from `var_names`, leaving out 1 other features"


@pytest.mark.parametrize(
    "columns", [("chrom", "start", "end"), ("seqnames", "Start", "End"), ("chr", "chromStart", "chromEnd"), ("peak",)]
)
def test_peaks_in_columns(atac, columns):
    expected = intervals(features(atac))
    data = {"peak": atac.var_names} if len(columns) == 1 else expected
    atac.var = pd.DataFrame(data, columns=list(columns), index=[f"peak{i}" for i in range(400)])
    assert intervals(features(atac)) == expected


@pytest.mark.parametrize("evidence", ["symbols", "strand", "width", "type"])
def test_genes_with_coordinates_stay_genes(rna, evidence):
    if evidence != "symbols":
        rna.var_names = [f"fish{i}" for i in range(400)]
    rna.var = rna.var.assign(chrom="chr1", start=0, end=np.arange(1, 401) * (100 if evidence == "width" else 1))
    rna.var = rna.var.assign(
        **{"strand": {"strand": "+"}, "type": {"feature_types": "Gene Expression"}}.get(evidence, {})
    )
    assert isinstance(features(rna), Genes)


@pytest.mark.parametrize("marked", [False, True])
def test_mixed_matrix(rna, atac, counts, marked):
    mixed = ad.concat(
        {"Gene Expression": rna, "Peaks": atac[:, :300]}, axis=1, label="feature_types" if marked else None
    )
    query, reference = (read_side(mixed, role=role) for role in ("query", "reference"))
    assert isinstance(query.features, Peaks)
    assert query.columns.tolist() == list(range(400, 700))
    np.testing.assert_array_equal(query.counts.rows(slice(None)).toarray(), counts[:, :300])
    assert reference.features.names.tolist() == rna.var_names.tolist()


def test_antibodies_are_left_out(rna):
    rna.var["feature_types"] = ["Gene Expression"] * 390 + ["Antibody Capture"] * 10
    assert len(features(rna)) == 390


def test_marked_peaks_without_positions(atac):
    atac.var = pd.DataFrame({"feature_types": "Peaks"}, index=NUMBERS)
    with pytest.raises(ValueError, match=r"marks the features as peaks, but '0', '1'.*'chrom', 'start' and 'end'"):
        features(atac)


@pytest.mark.parametrize("layout", ["ids in a column", "symbols in a column", "both in columns"])
def test_symbols_and_ids(rna, human, layout):
    rna.var = {
        "ids in a column": pd.DataFrame({"gene_ids": human.ids}, index=human.names),
        "symbols in a column": pd.DataFrame({"feature_name": pd.Categorical(human.names)}, index=human.ids),
        "both in columns": pd.DataFrame({"Accession": human.ids, "Gene": human.names}, index=NUMBERS),
    }[layout]
    found = features(rna)
    np.testing.assert_array_equal(found.names, human.names)
    np.testing.assert_array_equal(found.ids, human.ids)


def test_symbols_in_a_column_of_any_name(rna, human):
    rna.var = pd.DataFrame({"kind": "ACTB", "hugo": human.names}, index=NUMBERS)
    np.testing.assert_array_equal(features(rna).names, human.names)


def test_gene_key(rna, atac):
    rna.raw = rna
    rna.var["mine"] = NUMBERS
    assert features(rna, gene_key="mine").names.tolist() == NUMBERS
    assert features(rna, gene_key="mine", layer="raw").names.tolist() == NUMBERS
    with pytest.raises(ValueError, match=r"`reference_gene_key='other'` is not a column of `.var`, which has 'mine'"):
        features(rna, role="reference", gene_key="other")
    atac.var["mine"] = NUMBERS
    with pytest.raises(ValueError, match="`gene_key` was given, but the features are peaks"):
        features(atac, gene_key="mine")


def test_genome_hint(atac):
    assert read_side(atac, role="query").genome_hint is None
    atac.var["genome"] = "GRCh38"
    assert read_side(atac, role="query").genome_hint == "GRCh38"
    atac.uns["genome"] = "hg19"
    assert read_side(atac, role="query").genome_hint == "hg19"

import gzip
import re

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scgraphtransfer._read import _fragments
from scgraphtransfer.pp import gene_activity

COLUMNS = ["gene", "chrom", "start", "end", "strand"]
GENES = pd.DataFrame([("A", "1", 5000, 6000, "+"), ("B", "2", 5000, 6000, "-")], columns=COLUMNS)
BARCODES = ["AAACCCGG-1", "TTTGGGCC-1"]
FRAGMENTS = """chr1	2900	3001	AAACCCGG-1	7
chr1	2900	3000	AAACCCGG-1	1
chr1	5100	5200	AAACCCGG-1	1
chr1	5100	5200	GGGGAAAA-1	1
chr1	6000	6100	TTTGGGCC-1	1
chr2	4000	4100	TTTGGGCC-1	1
chr2	7900	8100	TTTGGGCC-1	1
chrUn	5100	5200	TTTGGGCC-1	1
"""
EXPECTED = [[2, 0], [0, 1]]
INTERVALS = st.lists(st.tuples(st.sampled_from("12"), st.integers(0, 60), st.integers(1, 15)), max_size=10)


def cells(names, **obs):
    return ad.AnnData(obs=pd.DataFrame(obs, index=names))


def count(adata, fragments, **options):
    return gene_activity(adata, genome=GENES, fragments=fragments, **options).X.toarray().tolist()


@pytest.fixture
def write(tmp_path):
    def write(text=FRAGMENTS, name="fragments.tsv.gz"):
        (tmp_path / name).write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
        return tmp_path / name

    return write


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(INTERVALS, INTERVALS, st.integers(0, 10), st.integers(0, 5))
def test_against_brute_force(tmp_path_factory, peak_list, gene_list, upstream, downstream):
    peaks = sorted({(chrom, start, start + width) for chrom, start, width in [("1", 20, 5), *peak_list]})
    loci = [("1", 20, 5), *gene_list]
    genes = [
        (f"g{i % 4}", chrom, start, start + width, "+-"[i % 3 % 2]) for i, (chrom, start, width) in enumerate(loci)
    ]
    counts = np.random.default_rng(0).integers(1, 4, (2, len(peaks)))

    bases = {gene[0]: set() for gene in genes}
    for gene, chrom, start, end, strand in genes:
        before, after = (upstream, downstream) if strand == "+" else (downstream, upstream)
        bases[gene] |= {(chrom, base) for base in range(start - before, end + after)}
    hits = {gene: [any((c, b) in bases[gene] for b in range(s, e)) for c, s, e in peaks] for gene in bases}

    adata = ad.AnnData(counts, obs=pd.DataFrame(index=BARCODES))
    adata.var_names = ["chr{}:{}-{}".format(*peak) for peak in peaks]
    path = tmp_path_factory.mktemp("activity") / "fragments.tsv"
    lines = [(*peak, BARCODES[i]) for i in (0, 1) for j, peak in enumerate(peaks) for _ in range(counts[i, j])]
    pd.DataFrame(lines).to_csv(path, sep="\t", header=False, index=False)
    options = {"genome": pd.DataFrame(genes, columns=COLUMNS), "upstream": upstream, "downstream": downstream}
    for fragments in (None, path):
        activity = gene_activity(adata, fragments=fragments, **options)
        np.testing.assert_array_equal(activity[:, list(hits)].X.toarray(), counts @ np.array(list(hits.values())).T)


def test_result_is_new_and_can_be_saved(tmp_path):
    adata = ad.AnnData(np.array([[1, 2], [3, 0]]), obs=pd.DataFrame({"donor": [1, 2]}, index=BARCODES))
    adata.var_names = ["chr17:7687000-7687500", "chr1:1-2"]
    adata.var["genome"] = "GRCh38"
    activity = gene_activity(adata)
    assert activity[:, "TP53"].X.toarray().ravel().tolist() == [1, 3]
    assert activity.var.loc["TP53", ["gene_ids", "chrom", "strand"]].tolist() == ["ENSG00000141510", "17", "-"]
    activity.obs["donor"] = 0
    assert adata.obs["donor"].tolist() == [1, 2]
    activity.write_h5ad(tmp_path / "activity.h5ad")
    assert ad.read_h5ad(tmp_path / "activity.h5ad").uns["genome"] == "hg38"


def test_unusable_peaks():
    adata = ad.AnnData(np.ones((2, 1)))
    with pytest.raises(ValueError, match=r"needs peaks.*the features are '0'"):
        gene_activity(adata, genome=GENES)
    adata.var_names = ["chr1:1-2"]
    with pytest.raises(ValueError, match="None of the counts lies on a gene"):
        gene_activity(adata, genome=GENES)
    with pytest.raises(ValueError, match="must not be negative"):
        gene_activity(adata, genome=GENES, upstream=-1)


@pytest.mark.parametrize("name", ["fragments.tsv", "fragments.tsv.gz", "fragments.tsv.bgz"])
@pytest.mark.parametrize(
    "text",
    [
        FRAGMENTS,
        '# id=a "quote\n#\n' + FRAGMENTS,
        "\ufeff# id=a\r\n" + FRAGMENTS.replace("\n", "\r\n"),
        FRAGMENTS.replace("\t1\n", "\n").replace("\t7\n", "\n").replace("chr", ""),
        FRAGMENTS.replace("\n", "\t+\n"),
        re.sub(r"(chr\w+|\w+-1)", r'"\1"', FRAGMENTS),
    ],
    ids=["plain", "header", "windows", "four columns", "six columns", "quoted"],
)
def test_fragment_files(write, text, name):
    assert count(cells(BARCODES), write(text, name)) == EXPECTED


def test_chunks_do_not_matter(write, monkeypatch):
    monkeypatch.setattr(_fragments, "FRAGMENTS_PER_CHUNK", 2)
    assert count(cells(BARCODES), write()) == EXPECTED


@pytest.mark.parametrize("style", ["s1_{}-1", "s1#{}-1", "{}-1-0", "{}-1_s1", "{}", "{}-2", "s1_{}.1"])
def test_renamed_cells(write, style):
    assert count(cells([style.format(barcode[:-2]) for barcode in BARCODES]), write()) == EXPECTED


def test_prefix_in_the_file(write):
    assert (
        count(cells(BARCODES), write(FRAGMENTS.replace("\tAAAC", "\ts#AAAC").replace("\tTTT", "\ts#TTT"))) == EXPECTED
    )


def test_barcode_key(write):
    assert count(cells(["a", "b"], barcode=BARCODES), write(), barcode_key="barcode") == EXPECTED


def test_aggregated_file_keeps_libraries_apart(write):
    path = write(FRAGMENTS.replace("TTTGGGCC-1", "AAACCCGG-2"))
    assert count(cells(["x_AAACCCGG-1", "x_AAACCCGG-2"]), path) == EXPECTED
    with pytest.raises(ValueError, match=r"cannot tell its barcodes 'AAACCCGG-1', 'AAACCCGG-2' apart.*`barcode_key`"):
        count(cells(["AAACCCGG"]), path)


def test_several_samples(write):
    files = {1: write(), 2: write(FRAGMENTS * 3, "second.tsv")}
    adata = cells(["b_AAACCCGG-1", "a_AAACCCGG-1", "b_TTTGGGCC-1"], sample=[2, 1, 2])
    assert count(adata, files, batch_key="sample") == [[6, 0], [2, 0], [0, 3]]
    with pytest.raises(ValueError, match=r"Several cells \('b_AAACCCGG-1', 'a_AAACCCGG-1'\).*`batch_key`"):
        count(adata, files[1])
    with pytest.raises(ValueError, match="For several files"):
        count(adata, files)
    with pytest.raises(ValueError, match="no file for the samples '2'"):
        count(adata, {1: files[1]}, batch_key="sample")


def test_barcodes_that_match_nothing(write):
    with pytest.raises(ValueError, match=r"No barcode of .* The file has 'AAACCCGG-1'.*the cells are 'a', 'b'"):
        count(cells(["a", "b"]), write())
    with pytest.warns(UserWarning, match="1 of 3 cells have no fragment.*'a'"):
        assert count(cells(["a", *BARCODES]), write()) == [[0, 0], *EXPECTED]


@pytest.mark.parametrize(
    "text",
    ["chrom\tstart\tend\tbarcode\n" + FRAGMENTS, FRAGMENTS.replace("\t", ","), "chr1\t1\t2\n", "chr1\t9\t2\ta\n"],
)
def test_unreadable_fragments(write, text):
    with pytest.raises(ValueError, match=r"Cannot read .* as fragments.*tab-separated"):
        count(cells(BARCODES), write(text))


def test_truncated_file(write):
    path = write()
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(ValueError, match=r"Cannot read .* as fragments"):
        count(cells(BARCODES), path)


def test_build_from_the_header(write):
    line = "chr17\t7687000\t7687100\tAAACCCGG-1\t1\n"
    header = "# reference_path=/refs/refdata-cellranger-arc-GRCh38-2020-A-2.0.0\n"
    assert gene_activity(cells(BARCODES[:1]), fragments=write(header + line))[:, "TP53"].X.sum() == 1
    with pytest.raises(ValueError, match="Cannot tell the genome build"):
        gene_activity(cells(BARCODES[:1]), fragments=write(line))


@pytest.mark.parametrize(
    ("name", "build"), [("multiome_markers_fragments", "hg38"), ("granja_pbmc_tiny_fragments", "hg19")]
)
def test_real_fragments(shared, name, build):
    path = shared / "samples" / f"{name}.tsv.gz"
    table = pd.read_table(path, names=["chrom", "start", "end", "barcode", "reads"])
    activity = gene_activity(cells(table["barcode"].unique()), genome=build, fragments=path)
    for gene in activity.var_names[np.argsort(activity.X.sum(axis=0).A1)[-5:]]:
        chrom, start, end, strand = activity.var.loc[gene, COLUMNS[1:]]
        start, end = (start - 2000, end) if strand == "+" else (start, end + 2000)
        inside = (table["chrom"] == f"chr{chrom}") & (table["end"] > start) & (table["start"] < end)
        expected = inside.groupby(table["barcode"]).sum()[activity.obs_names]
        np.testing.assert_array_equal(activity[:, gene].X.toarray().ravel(), expected)

import gzip

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from scgraphtransfer._match import Peaks, bundled_genome, find_build, resolve_genome
from scgraphtransfer._match._builds import BUILDS, _chromosome_lengths
from scgraphtransfer._read import read_side


def promoter_peaks(build, n=2000):
    genome = bundled_genome(build)
    rows = np.random.default_rng(0).choice(np.flatnonzero(genome.coding), n, replace=False)
    return Peaks(genome.chrom[rows], genome.tss[rows] - 200, genome.tss[rows] + 300)


def tiles(build, width=100_000):
    lengths = _chromosome_lengths()[build].dropna().astype(int)
    rows = [(chrom, at, min(at + width, size)) for chrom, size in lengths.items() for at in range(0, size, width)]
    return Peaks(*map(np.array, zip(*rows, strict=True)))


def as_table(build):
    genome = bundled_genome(build)
    columns = {"chrom": genome.chrom, "start": genome.start, "end": genome.end, "strand": genome.strand}
    return pd.DataFrame({"gene": genome.genes.names, **columns})


def loci(genome):
    columns = (genome.genes.names, genome.chrom, genome.start, genome.end, genome.strand, genome.coding)
    return list(zip(*(column.tolist() for column in columns), strict=True))


@pytest.mark.parametrize("build", BUILDS)
def test_bundled_genes_are_unique_and_on_their_chromosomes(build):
    genome = bundled_genome(BUILDS[build])
    assert genome.name == build
    assert len(set(genome.genes.names)) == len(genome.genes)
    assert 19_000 < genome.coding.sum() < 23_000
    assert (genome.end <= _chromosome_lengths()[build][genome.chrom]).all()
    assert not genome.start.flags.writeable


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("make", [promoter_peaks, tiles])
def test_build_is_detected(build, make):
    assert resolve_genome(None, make(build), None).name == build


@pytest.mark.parametrize("name", ["hg38", "GRCh38", "grch38", "GRCh38.p13"])
def test_build_by_either_name(name):
    assert resolve_genome(name, promoter_peaks("hg38"), "mm10").name == "hg38"


def test_build_names_in_text():
    assert find_build("/refs/refdata-cellranger-arc-GRCh38-2020-A-2.0.0") == "hg38"
    assert find_build("GRCh38_and_mm10") is None


@pytest.mark.parametrize("name", ["mm9", "hg38.gtf", "refs/hg38", 38])
def test_unknown_genome(name):
    with pytest.raises(ValueError, match=r"neither a bundled build nor a file.*'hg38' \(GRCh38\)"):
        resolve_genome(name, promoter_peaks("hg38"), None)


def test_a_few_peaks_need_a_hint():
    peaks = promoter_peaks("hg38", n=5)
    assert resolve_genome(None, peaks, "GRCh38").name == "hg38"
    with pytest.raises(ValueError, match=r"Cannot tell the genome build.*names 'mm9'.*Pass `genome`"):
        resolve_genome(None, peaks, "mm9")


@pytest.mark.parametrize(("genome", "hint"), [("hg19", None), ("mm10", None), (None, "hg19"), (as_table("hg19"), None)])
def test_wrong_build_is_refused(genome, hint):
    with pytest.raises(ValueError, match=r"the peaks are of hg38.*Pass `genome='hg38'`"):
        resolve_genome(genome, promoter_peaks("hg38"), hint)


def test_own_tables_that_fit_are_taken():
    peaks, table = promoter_peaks("hg38"), as_table("hg38")
    assert set(resolve_genome(table[table["chrom"] == "21"], peaks, None).chrom) == {"21"}
    moved = table.assign(start=table["start"] + 10**7, end=table["end"] + 10**7)
    moved_peaks = Peaks(peaks.chrom, peaks.start + 10**7, peaks.end + 10**7)
    assert resolve_genome(moved, moved_peaks, "hg38").name == "the given table"


def test_other_chromosome_names():
    with pytest.raises(ValueError, match=r"chromosomes \('NC_000001.11'\) are not those of the peaks"):
        resolve_genome(as_table("hg38")[:5].assign(chrom="NC_000001.11"), promoter_peaks("hg38"), None)


def test_transcripts_merge_but_distant_copies_do_not():
    table = pd.DataFrame({"gene": "A", "chrom": "chr1", "start": [0, 10, 40, 900], "end": [50, 20, 70, 950]})
    table["strand"] = "+"
    assert loci(resolve_genome(table, None)) == [("A", "1", 0, 70, 1, True), ("A", "1", 900, 950, 1, True)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="strand"), "lacks 'strand'"),
        (lambda table: table.assign(strand="*"), r"a strand of '\+' or '-'.*'strand': '\*'"),
        (lambda table: table.assign(end=0), "0 <= start < end.*'end': 0"),
        (lambda table: table[:0], "has no gene"),
    ],
)
def test_unusable_table(change, message):
    with pytest.raises(ValueError, match=message):
        resolve_genome(change(as_table("hg38")[:3]), None)


ANNOTATIONS = {
    "ensembl.gtf": """#!genome-build GRCh38
1|e|gene|11|90|.|+|.|gene_id "G1"; gene_version "1"; gene_name "A"; gene_biotype "protein_coding";
1|e|exon|11|20|.|+|.|gene_id "G1"; gene_name "A"; gene_biotype "protein_coding";
X|e|gene|101|200|.|-|.|gene_id "G2"; gene_biotype "lncRNA";
""",
    "gencode.gtf": """##provider: GENCODE
chr1|e|gene|11|90|.|+|.|gene_id "G1"; gene_type "IG_V_gene"; gene_name "A"; havana_gene "O1";
chrX|e|gene|101|200|.|-|.|gene_id "G2"; gene_type "lncRNA"; gene_name "G2";
chrX|e|gene|301|400|.|.|.|gene_id "G3"; gene_name "unstranded";
""",
    "exons.gtf": """chr1|e|exon|11|20|.|+|.|gene_id "G1"; transcript_id "T1"; gene_name "A";
chr1|e|exon|81|90|.|+|.|gene_id "G1"; transcript_id "T1"; gene_name "A";
chrX|e|exon|101|200|.|-|.|gene_id "G2"; gene_biotype "lincRNA";
""",
    "ensembl.gff3": """##gff-version 3
1|e|chromosome|1|999|.|.|.|ID=chromosome:1
1|e|gene|11|90|.|+|.|ID=gene:G1;Name=A;biotype=protein_coding;description=a gene%3B of ours;gene_id=G1
###
X|e|ncRNA_gene|101|200|.|-|.|ID=gene:G2;biotype=lncRNA;gene_id=G2
##FASTA
>1
ACGT
""",
}


@pytest.mark.parametrize("name", ANNOTATIONS)
@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", " \n"])
def test_annotation_files(tmp_path, name, suffix, newline):
    text = ANNOTATIONS[name].replace("|", "\t").replace("\n", newline).encode()
    path = tmp_path / (name + suffix)
    path.write_bytes(gzip.compress(text) if suffix else text)
    genome = resolve_genome(path, None)
    assert loci(genome) == [("A", "1", 10, 90, 1, True), ("G2", "X", 100, 200, -1, False)]
    assert (genome.name, genome.genes.ids.tolist()) == (path.name, ["G1", "G2"])


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"chr1\t10\t90\tA\t0\t+\n", "Found no genes in"), (b"", "Found no genes in"), (gzip.compress(b"x"), r"in \.gz")],
    ids=["bed", "empty", "gzipped"],
)
def test_unusable_file(tmp_path, content, message):
    (tmp_path / "genes.gtf").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        resolve_genome(tmp_path / "genes.gtf", None)


def test_a_line_without_a_name_is_reported(tmp_path):
    (tmp_path / "genes.gtf").write_text((ANNOTATIONS["ensembl.gtf"] + "1|e|gene|5|9|.|+|.|junk\n").replace("|", "\t"))
    with pytest.warns(UserWarning, match=r"Left out 1 lines .* that name no gene: 'junk'"):
        assert len(resolve_genome(tmp_path / "genes.gtf", None).genes) == 2


def test_real_gtf_agrees_with_the_bundled_table(shared):
    own = resolve_genome(shared / "samples" / "mm10_chr4_genes.gtf.gz", None)
    bundled = {locus for locus in loci(bundled_genome("mm10")) if locus[1] == "4"}
    assert len(bundled.intersection(loci(own))) > 0.9 * len(bundled)


def real_peaks(shared, name):
    return read_side(ad.read_h5ad(shared / "benchmark" / "data" / f"{name}.h5ad"), role="query").features


@pytest.mark.parametrize(
    ("name", "build"), [("bmmc_atac", "hg19"), ("a549_atac", "hg19"), ("snare_cortex_atac", "mm10")]
)
def test_real_builds_are_detected(shared, name, build):
    assert resolve_genome(None, real_peaks(shared, name), None).name == build


def test_real_peaks_without_promoters(shared):
    peaks = real_peaks(shared, "forebrain_atac")
    assert resolve_genome("mm10", peaks, None).name == "mm10"
    with pytest.raises(ValueError, match="Cannot tell the genome build"):
        resolve_genome(None, peaks, None)
    for wrong in ("hg38", "mm39"):
        with pytest.raises(ValueError, match=r"beyond the ends of its chromosomes.*could hold them: 'mm10'\."):
            resolve_genome(wrong, peaks, None)

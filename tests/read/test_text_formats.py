import gzip

import numpy as np
import pandas as pd
import pytest

from scgraphtransfer._match import Peaks
from scgraphtransfer._read import read_intervals, read_motifs, read_sequences

BED = "chr1\t100000\t100500\nchrX\t5\t10\n"
JASPAR = ">MA1.1\tRunx1\nA  [ 1 2.5 ]\nC  [ 3 4 ]\nG  [ 5 6 ]\nT  [ 7 8 ]\n"
FASTA = ">chr1 first\nACGTac\ngtRNAC\n>chrM\nGGCC\n"
PEAKS = Peaks(np.array(["MT", "1", "1"]), np.array([0, 4, 10]), np.array([2, 11, 15]))


@pytest.fixture(params=["plain", "windows", "gzip"])
def file(request, tmp_path):
    def write(text):
        path = tmp_path / ("file.gz" if request.param == "gzip" else "file")
        data = text.replace("\n", "\r\n").encode("utf-8-sig") if request.param == "windows" else text.encode()
        path.write_bytes(gzip.compress(data) if request.param == "gzip" else data)
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        BED,
        "browser position chr1:1-2\ntrack name=a\n# note\n\n1 100000 100500 a name\ntrack name=b\nX\t5\t10\tb\t0\t+",
        '"seqnames"\t"start"\t"end"\n"chr1"\t1e+05\t100500\n"chrX"\t5\t10\n',
    ],
)
def test_bed(file, text):
    found = read_intervals(file(text))
    assert [column.tolist() for column in vars(found).values()] == [["1", "X"], [100_000, 5], [100_500, 10]]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no intervals"), (BED + "chr2\t9\t3\n", "line 3 "), ("chr1,1,2\n", "line 1 "), ("1\t1.234\t5\n", "line 1 ")],
)
def test_bad_bed(file, text, message):
    with pytest.raises(ValueError, match=f"as BED: .*{message}"):
        read_intervals(file(text))


def test_a_table_of_intervals_needs_named_columns():
    with pytest.raises(ValueError, match="needs the columns 'chrom'"):
        read_intervals(pd.DataFrame([["chr1", 1, 2]]))


@pytest.mark.parametrize("text", [JASPAR, "\n>MA1.1 Runx1\n1 2.5\n3 4\n5 6\n7 8"])
def test_jaspar(file, text):
    [motif] = read_motifs(file(text))
    assert (motif.id, motif.factor, motif.counts.tolist()) == ("MA1.1", "Runx1", [[1, 2.5], [3, 4], [5, 6], [7, 8]])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "MEME version 4\n",
        JASPAR + ">MA2.1 Cut\nA [ 1 2 ]\n",
        JASPAR.replace("3 4", "3"),
        JASPAR.replace("3 4", "3 -4"),
        JASPAR.replace("G  [", "A  ["),
    ],
)
def test_bad_jaspar(file, text):
    with pytest.raises(ValueError, match="as JASPAR motifs"):
        read_motifs(file(text))


def test_all_of_jaspar(shared):
    assert len(read_motifs(shared / "samples" / "JASPAR2024_CORE_vertebrates_latest.jaspar")) == 879


def test_fasta(file):
    path = file(FASTA)
    assert read_sequences(path, PEAKS) == ["GG", "ACGTNNA", "AC"]
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FASTA.replace("gtRNAC", ""), "'chr1' has 6 bases, but a peak there starts at 10"),
        (FASTA.replace("chr1", "NC_000001.11"), "no bases for 2 of 3 peaks.*NC_000001.11"),
        (FASTA + ">1\nACGT\n", "twice"),
        (BED, "no bases for 3 of 3"),
    ],
)
def test_the_wrong_genome(file, text, message):
    with pytest.raises(ValueError, match=message):
        read_sequences(file(text), PEAKS)

import numpy as np
import pandas as pd
import pytest

from benchmarks.fragments import SAMPLE, compare, main

pysam = pytest.importorskip("pysam", reason="muon counts fragments with pysam")


def test_dense_fragments(tmp_path):
    """So many that some end exactly at each edge of a gene."""
    rng = np.random.default_rng(0)
    start = np.tile(np.arange(9000), 2)
    columns = [np.repeat(["chr1", "chr2"], 9000), start, start + rng.integers(1, 500, len(start))]
    columns += [rng.choice(["AAAC-1", "GGGT-1", "TTTA-1"], len(start)), rng.integers(1, 5, len(start))]
    pd.DataFrame(dict(enumerate(columns))).to_csv(tmp_path / "fragments.tsv", sep="\t", header=False, index=False)
    pysam.tabix_compress(str(tmp_path / "fragments.tsv"), str(tmp_path / "fragments.tsv.gz"))
    loci = [("A", "1", 500, 3000, "+"), ("B", "1", 4000, 5000, "+"), ("C", "2", 4000, 5000, "-"), ("D", "3", 1, 9, "-")]
    genes = pd.DataFrame(loci, columns=["gene", "chrom", "start", "end", "strand"])

    found = compare(tmp_path / "fragments.tsv.gz", genes, repeats=1)
    assert (found["genes"], found["differing"]) == (3, 0)
    assert found["counts"] > 9000


@pytest.mark.slow
def test_real_fragments(shared):
    found = compare(shared / SAMPLE, "hg38", repeats=1)
    assert (found["fragments"], found["differing"]) == (367_439, 0)
    assert found["counts"] > 100_000


def test_the_command_needs_a_file(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path / "fragments.tsv.gz")])
    assert "name a sorted fragment file" in capsys.readouterr().err

"""Count gene activity from one fragment file with `sgt.pp.gene_activity` and with muon, and compare counts and time."""

import argparse
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_matrix

import scgraphtransfer as sgt
from scgraphtransfer._match import UPSTREAM, normalise_chromosomes
from scgraphtransfer._read import read_fragments

from .usage import measure

SAMPLE = "samples/multiome_markers_fragments.tsv.gz"


def compare(path: Path, genome: str | pd.DataFrame, repeats: int = 3) -> dict[str, float]:
    """Count all barcodes with both, in turns, and give the best time of each and the number of counts that differ."""
    import pysam

    # muon needs an index. Some files come with one that takes starts as 1-based, and so finds a few fragments too many.
    with TemporaryDirectory() as folder:
        link = Path(folder, path.name)
        link.symlink_to(path.resolve())
        pysam.tabix_index(str(link), preset="bed")
        with pysam.TabixFile(str(link)) as file:
            chromosomes = file.contigs
        return _compare_indexed(link, chromosomes, genome, repeats)


def _compare_indexed(path: Path, chromosomes: list[str], genome: str | pd.DataFrame, repeats: int) -> dict[str, float]:
    with warnings.catch_warnings(action="ignore"):
        import muon

    barcodes = pd.concat(names for _, names in read_fragments(path)).value_counts()
    cells = AnnData(obs=pd.DataFrame(index=barcodes.index.tolist()), uns={"files": {"fragments": str(path)}})
    activity = sgt.pp.gene_activity(cells, genome=genome, fragments=path)
    regions = _regions(activity.var, chromosomes)
    ours = activity[:, regions.index].X

    def with_muon() -> csr_matrix:
        with warnings.catch_warnings(action="ignore"):
            counted = muon.atac.tl.count_fragments_features(cells, regions, extend_upstream=0, count_reads=False)
        return csr_matrix(counted.X)

    seconds, muon_seconds = [], []
    for _ in range(repeats):
        seconds.append(measure(lambda: sgt.pp.gene_activity(cells, genome=genome, fragments=path))[1]["seconds"])
        theirs, usage = measure(with_muon)
        muon_seconds.append(usage["seconds"])
    theirs.sum_duplicates()
    return {
        "fragments": int(barcodes.sum()),
        "cells": cells.n_obs,
        "genes": len(regions),
        "counts": int(theirs.sum()),
        "differing": (ours != theirs).nnz,
        "seconds": min(seconds),
        "muon_seconds": min(muon_seconds),
    }


def _regions(genes: pd.DataFrame, chromosomes: list[str]) -> pd.DataFrame:
    """Add the promoters here, as muon 0.1 ignores the strand, and leave out chromosomes that it would fail to find."""
    spelled = dict(zip(normalise_chromosomes(chromosomes), chromosomes, strict=True))
    forward = genes["strand"] == "+"
    regions = {
        "Chromosome": genes["chrom"].map(spelled),
        "Start": np.maximum(genes["start"] - UPSTREAM * forward, 0),
        "End": genes["end"] + UPSTREAM * ~forward,
    }
    return pd.DataFrame(regions).dropna()


def main(argv: Sequence[str] | None = None) -> None:
    """Run the comparison from the command line."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fragments", description=__doc__)
    data = os.environ.get("SGT_DATA")
    default = Path(data, SAMPLE) if data else None
    parser.add_argument("file", nargs="?", type=Path, default=default, help=f"default: $SGT_DATA/{SAMPLE}")
    parser.add_argument("--genome", default="hg38", help="a bundled build (default: %(default)s)")
    args = parser.parse_args(argv)
    if args.file is None or args.file.suffix != ".gz" or not args.file.is_file():
        parser.error("name a sorted fragment file compressed by bgzip, as Cell Ranger writes it, or set SGT_DATA")

    found = compare(args.file, args.genome)
    print("{fragments:,} fragments, {cells:,} barcodes, {genes:,} genes, {counts:,} counts".format(**found))
    print("Entries that differ: {differing:,}".format(**found))
    print("scgraphtransfer {seconds:.2f} s, muon {muon_seconds:.2f} s".format(**found))
    print(f"muon takes {found['muon_seconds'] / found['seconds']:.1f} times as long")


if __name__ == "__main__":
    main()

"""The bundled genome builds, and which of them a set of peaks belongs to."""

import re
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._features import Genes, Genome, Peaks
from ._overlap import overlaps
from ._tables import read_bundled

BUILDS = {"hg38": "GRCh38", "hg19": "GRCh37", "mm10": "GRCm38", "mm39": "GRCm39"}
"""UCSC's name for each bundled build, and the Genome Reference Consortium's."""

PROMOTER_RADIUS = 1000
"""A peak within this many bases of a transcription start lies on that promoter."""

MIN_PROMOTER_RATIO = 2.0
"""Peaks fit one gene table clearly better than another if this many times more of them lie on its promoters..."""

MIN_PROMOTER_Z = 3.0
"""...and the difference is this many standard errors, so that a handful of peaks decides nothing."""

MAX_PEAKS_OUTSIDE = 10
"""Peaks are not of a build if more than this many start beyond the ends of its chromosomes."""


def find_build(text: str) -> str | None:
    """Find the one bundled build that `text` names, as in `GRCh38.p13` or `refdata-cellranger-arc-mm10-2020-A`."""
    words = set(re.split(r"[^a-z0-9]+", text.lower()))
    named = [build for build, alias in BUILDS.items() if words & {build, alias.lower()}]
    return named[0] if len(named) == 1 else None


@cache
def bundled_genome(name: str) -> Genome:
    """Load the genes of a bundled build, by either of its names. The arrays are shared, and so read-only."""
    build = find_build(name)
    if build is None:
        raise ValueError(f"No genes are bundled for {name!r}, only for {', '.join(BUILDS)}.")
    if build != name:
        return bundled_genome(build)
    table = read_bundled(build, text=["symbol", "id", "chrom"])
    types = {"symbol": str, "id": str, "chrom": str, "start": int, "end": int, "strand": int, "coding": bool}
    arrays = [table[column].to_numpy().astype(dtype) for column, dtype in types.items()]
    for array in arrays:
        array.flags.writeable = False
    return Genome(build, Genes(*arrays[:2]), *arrays[2:])


@cache
def _chromosome_lengths() -> pd.DataFrame:
    """Chromosomes by builds; NaN where a build has no such chromosome."""
    return read_bundled("chromosomes", text=["build", "chrom"]).pivot(index="chrom", columns="build", values="length")


def peaks_outside(peaks: Peaks) -> dict[str, int]:
    """Count, for each build, the peaks that start beyond the end of their chromosome."""
    return _chromosome_lengths().reindex(peaks.chrom).le(peaks.start, axis=0).sum().to_dict()


def peaks_on_promoters(peaks: Peaks, genome: Genome, genes: NDArray[Any]) -> int:
    """Count the peaks that lie on a promoter of the selected genes."""
    promoters = Peaks(genome.chrom, genome.tss - PROMOTER_RADIUS, genome.tss + PROMOTER_RADIUS + 1)
    return len(np.unique(overlaps(peaks, promoters.take(genes))[0]))


def clearly_more(count: float, other: float) -> bool:
    """Tell whether one count of promoter peaks is beyond doubt larger than another."""
    return bool(count >= MIN_PROMOTER_RATIO * other and count - other > MIN_PROMOTER_Z * np.sqrt(count + other))


def detect_build(peaks: Peaks) -> tuple[str, str] | None:
    """Return the build that the peaks clearly belong to and the evidence, or None."""
    genomes = [bundled_genome(build) for build in BUILDS]
    counts = {genome.name: peaks_on_promoters(peaks, genome, genome.coding) for genome in genomes}
    best, second, *_ = sorted(counts, key=counts.__getitem__, reverse=True)
    if clearly_more(counts[best], counts[second]):
        return best, f"{counts[best]:,} of them lie on its promoters, and {counts[second]:,} on those of {second}"

    # Tiles cover every promoter of every build, but they stop where the chromosomes do.
    last = pd.Series(peaks.end).groupby(peaks.chrom).max()
    slack = _chromosome_lengths().sub(last, axis=0).abs()
    flush = (slack <= np.median(peaks.end - peaks.start)).sum()
    tiled = flush.index[flush > len(slack) / 2]
    return (tiled[0], "they end where its chromosomes do") if len(tiled) == 1 else None

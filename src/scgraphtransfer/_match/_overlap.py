"""Which peaks lie on which genes, or on which other peaks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from ._features import Genome, Integers, Peaks, examples

UPSTREAM = 2000
"""Bases before the transcription start that count as part of a gene, as in Signac and muon."""

MIN_COVERED_SHARE = 0.2
"""New peaks must cover this share of the known ones. Unrelated peak sets cover a few percent by chance."""

_CHROMOSOME_SPAN = 2**40
"""Longer than any chromosome, so that all of them fit on one axis without touching."""


def overlaps(first: Peaks, second: Peaks) -> tuple[Integers, Integers]:
    """List the pairs of intervals that share at least one base, as positions in `first` and in `second`."""
    from bioframe.core.arrops import overlap_intervals

    chromosomes = pd.Index(np.unique(second.chrom))
    a, b = (chromosomes.get_indexer(side.chrom).astype(np.int64) * _CHROMOSOME_SPAN for side in (first, second))
    return overlap_intervals(a + first.start, a + first.end, b + second.start, b + second.end)


@dataclass(frozen=True, eq=False)
class PeakGeneDistances:
    """One entry for each pair of a peak and a nearby gene."""

    peak: Integers
    gene: Integers
    to_body: Integers
    """From the peak's nearest base to the gene's body with its upstream flank: 0 if they overlap, 1 if they touch."""
    to_tss: Integers
    """From the peak's nearest base to the transcription start: 0 if the peak holds it."""


def peak_gene_distances(
    peaks: Peaks, genome: Genome, *, max_distance: int, upstream: int = UPSTREAM, downstream: int = 0
) -> PeakGeneDistances:
    """Find every pair of a peak and a gene with `to_body` of at most `max_distance`."""
    peak, gene = overlaps(peaks, genome.flanked(upstream + max_distance, downstream + max_distance))
    first, last = peaks.start[peak], peaks.end[peak] - 1
    body, tss = genome.flanked(upstream, downstream), genome.tss[gene]
    to_body = np.maximum(body.start[gene] - last, first - (body.end[gene] - 1)).clip(min=0)
    return PeakGeneDistances(peak, gene, to_body, np.maximum(tss - last, first - tss).clip(min=0))


def match_peaks(known: Peaks, new: Peaks) -> csr_array:
    """Make the matrix, new by known peaks, that carries counts over to the known peaks.

    A new peak that is also a known one goes there alone. Any other is divided among the known peaks that it overlaps,
    in proportion to the shared bases.
    """
    rows, columns = overlaps(new, known)
    covered = len(np.unique(columns))
    if covered < MIN_COVERED_SHARE * len(known):
        raise ValueError(
            f"These peaks overlap only {covered:,} of the {len(known):,} known peaks. They lie on the chromosomes "
            f"{examples(new.chrom)}, and the known ones on {examples(known.chrom)}. Check that both are of the same "
            "genome build, and pass all peaks rather than a selection."
        )
    a, b = new.take(rows), known.take(columns)
    same = (a.start == b.start) & (a.end == b.end)
    keep = same | ~np.isin(rows, rows[same])
    bases = (np.minimum(a.end, b.end) - np.maximum(a.start, b.start))[keep]
    rows, columns = rows[keep], columns[keep]
    shares = bases / np.bincount(rows, weights=bases)[rows]
    return csr_array((shares.astype(np.float32), (rows, columns)), shape=(len(new), len(known)))

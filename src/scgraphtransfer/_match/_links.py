"""Pair the columns of a reference with those of a query, whatever each holds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ._carry import merging
from ._features import Genes, Genome, Peaks
from ._genes import MIN_SHARED_GENES, match_genes
from ._overlap import match_peaks, peak_gene_distances

MAX_DECAYS = 4
"""Peaks are linked to genes up to this many times the distance over which their weight falls by a factor of e."""

NUCLEOSOME, PROMOTER, FAR = 200, 1000, 100_000
"""Distances from a gene's start, in bases: below which all are alike, that of a promoter, and beyond which all are."""


@dataclass(frozen=True, eq=False)
class Links:
    """For each side, the matrix that sums its columns into the features that both share."""

    reference: csr_array
    query: csr_array
    notes: dict[str, str]
    traits: NDArray[np.float32] | None = None
    """For a query of peaks, what makes each more or less open in any cell."""


def link_genes(reference: Genes, query: Genes, orthologs: pd.DataFrame | None) -> Links:
    """Share the genes that both sides have."""
    match = match_genes(reference, query, orthologs)
    return Links(merging(match.reference, match.n_genes), merging(match.query, match.n_genes), match.notes)


def link_peaks_to_genes(
    reference: Genes, query: Peaks, genome: Genome, orthologs: pd.DataFrame | None, *, decay: int
) -> Links:
    """Share the reference's genes that have peaks on them or, with weights that `decay` with distance, near them."""
    genes = link_genes(reference, genome.genes, orthologs)
    pairs = peak_gene_distances(query, genome, max_distance=MAX_DECAYS * decay)
    weights = np.exp(-pairs.to_body / max(decay, 1)).astype(np.float32)
    near = csr_array((weights, (pairs.peak, pairs.gene)), shape=(len(query), len(genome.genes))) @ genes.query
    if decay:  # A peak among many genes regulates few of them.
        near.data /= np.repeat(np.maximum(near.sum(1), 1), np.diff(near.indptr))
    n_linked = len(np.unique(near.indices))
    if n_linked < MIN_SHARED_GENES:
        raise ValueError(
            f"The {len(query):,} peaks lie near only {n_linked} of the other side's genes in {genome.name}; at "
            f"least {MIN_SHARED_GENES} are needed. Pass all peaks rather than a selection, and check `genome`."
        )
    to_tss = np.full(len(query), FAR)
    is_shared = np.diff(genes.query.indptr)[pairs.gene] > 0  # The other genes of an annotation change nothing.
    np.minimum.at(to_tss, pairs.peak[is_shared], pairs.to_tss[is_shared])
    traits = np.column_stack([to_tss < PROMOTER, np.log(to_tss + NUCLEOSOME), np.log1p(query.end - query.start)])
    notes = genes.notes | {"activity": f"{n_linked:,} genes have peaks near them"}
    return Links(genes.reference, near, notes, traits.astype(np.float32))


def link_peaks(reference: Peaks, query: Peaks) -> Links:
    """Share the reference's peaks, in genomic order, with the query's that overlap them."""
    order = merging(reference.ranks, len(reference))
    overlap = match_peaks(reference, query)
    note = f"the query overlaps {len(np.unique(overlap.indices)):,} of the reference's {len(reference):,}"
    return Links(order, overlap @ order, {"peaks": note})

"""A simulated multiome of any size.

Each type is a few states, and each state a distribution over genes and another over peaks. A cell mixes the states of
its type in its own shares, the same in both modalities. Reads are drawn one by one, so nothing dense is ever built.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from .._match import Genome, bundled_genome
from ._multiome import multiome

if TYPE_CHECKING:
    from mudata import MuData

TYPES_PER_LINEAGE = 3
STATES_PER_TYPE = 3
LINEAGE_FEATURES, TYPE_FEATURES, STATE_FEATURES = 0.15, 0.08, 0.05
"""The shares of features that a lineage, a type within it, and a state changes."""
FOLD_CHANGE_SPREAD = 1.2
"""The standard deviation of those changes, on the log scale."""
DEPTH_SPREAD = 0.5
"""The standard deviation of a cell's log depth."""
COUPLING = 0.6
"""The correlation between a change in a gene's expression and the change in its peaks."""
BACKGROUND = 0.2
"""The share of ATAC reads that fall on any peak alike."""

PEAK_WIDTH = 500
PEAKS_PER_GENE = 6
GENIC_SHARE = 0.45
"""The share of peaks in the gene's body, among those that are not at a promoter."""
DISTAL_REACH = 100_000
READS_PER_CHUNK = 4_000_000

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


def simulate_multiome(
    n_cells: int = 2000,
    *,
    n_genes: int = 2000,
    n_peaks: int = 20_000,
    n_types: int = 8,
    rna_depth: float = 1500,
    atac_depth: float = 1500,
    genome: Literal["hg38", "hg19", "mm10", "mm39"] = "hg38",
    rng: int | np.random.Generator = 0,
) -> MuData:
    """Simulate RNA and ATAC counts of the same cells, on real gene coordinates.

    Types are of unequal size and come in lineages of close relatives. Cells vary in depth, and continuously within a
    type. Peaks lie at promoters, in gene bodies and up to 100 kb away, and follow their gene's expression only loosely.
    The genes are real but their expression is not: use the data for examples and timing, not to judge accuracy.

    Parameters
    ----------
    n_cells, n_genes, n_peaks, n_types
        The size of the data. Time and memory grow in step with the number of reads.
    rna_depth, atac_depth
        The median number of reads in a cell.
    genome
        The build whose protein-coding genes give the names and coordinates.
    rng
        The same seed and options give the same data.

    Returns
    -------
    Sparse counts in the modalities `"rna"` and `"atac"`. Both have the true types in `obs["cell_type"]`, where
    `"Simulated 2.1"` is the first type of lineage 2, and the options in `uns["simulation"]`, as has the whole.

    Examples
    --------
    >>> mdata = sgt.datasets.simulate_multiome(5000, n_types=12)
    >>> sgt.tl.transfer_labels(mdata)
    """
    sizes = {"n_cells": n_cells, "n_genes": n_genes, "n_peaks": n_peaks, "n_types": n_types}
    depths = {"rna_depth": rna_depth, "atac_depth": atac_depth}
    for name, value in (sizes | depths).items():
        if not value > 0:
            raise ValueError(f"`{name}` must be positive, not {value}.")
    if n_cells < n_types:
        raise ValueError(f"{n_cells} cells are too few for {n_types} types.")
    annotation = bundled_genome(genome)
    names = pd.Index(annotation.genes.names)
    coding = np.flatnonzero(annotation.coding & ~names.duplicated())
    if n_genes > len(coding):
        raise ValueError(f"`n_genes` is {n_genes}, but {genome} has only {len(coding)} protein-coding genes.")
    rng = np.random.default_rng(rng)

    # Many peaks need more genes to lie at than the RNA matrix holds.
    genes = rng.permutation(coding)[: max(n_genes, n_peaks // PEAKS_PER_GENE)]
    peaks = _place_peaks(annotation, genes, n_peaks, rng)
    gene_changes = _log_fold_changes(n_types, len(genes), rng)
    peak_changes = COUPLING * gene_changes[:, peaks["gene"]]
    peak_changes += np.sqrt(1 - COUPLING**2) * _log_fold_changes(n_types, n_peaks, rng)
    expression = _shares(rng.normal(0, 1.3, n_genes) + gene_changes[:, :n_genes])
    # Promoters are the most open peaks, and the most alike between types.
    promoter = peaks["promoter"].to_numpy()
    openness = _shares(rng.normal(promoter, 0.7) + np.where(promoter, 0.5, 1) * peak_changes)
    openness = (1 - BACKGROUND) * openness + BACKGROUND / n_peaks

    types = _draw_types(n_cells, n_types, rng)
    mixtures = rng.dirichlet(np.ones(STATES_PER_TYPE), n_cells)
    obs = pd.DataFrame({"cell_type": types}, index=[f"simulated{cell}" for cell in range(n_cells)])
    rna, atac = (
        AnnData(_draw_counts(states, types.codes, mixtures, depth, rng), obs=obs.copy(), var=pd.DataFrame(index=var))
        for states, depth, var in ((expression, rna_depth, names[genes[:n_genes]]), (openness, atac_depth, peaks.index))
    )
    mdata = multiome(rna, atac)
    for data in (mdata, rna, atac):
        data.uns["simulation"] = sizes | depths | {"genome": genome}
    return mdata


def _place_peaks(genome: Genome, genes: Integers, n_peaks: int, rng: np.random.Generator) -> pd.DataFrame:
    """Give separate peaks in genomic order, by name: their `gene` (a position in `genes`) and if at its `promoter`."""
    n_promoters = min(len(genes), n_peaks // PEAKS_PER_GENE)
    # Spares replace the peaks that fall on one another.
    gene = np.concatenate([np.arange(n_promoters), rng.integers(len(genes), size=2 * n_peaks)])
    promoter = np.arange(len(gene)) < n_promoters
    chrom, start, end, tss = (column[genes[gene]] for column in (genome.chrom, genome.start, genome.end, genome.tss))
    distal = tss + rng.integers(-DISTAL_REACH, DISTAL_REACH, len(gene))
    position = np.select([promoter, rng.random(len(gene)) < GENIC_SHARE], [tss, rng.integers(start, end)], distal)
    peaks = pd.DataFrame({"chrom": chrom, "start": position // PEAK_WIDTH * PEAK_WIDTH, "gene": gene})
    peaks["promoter"] = promoter

    last_gene_end = pd.Series(genome.end).groupby(genome.chrom).max()
    peaks = peaks[peaks["start"].between(0, peaks["chrom"].map(last_gene_end) - PEAK_WIDTH)]
    peaks = peaks.drop_duplicates(["chrom", "start"]).head(n_peaks).sort_values(["chrom", "start"])
    if len(peaks) < n_peaks:
        raise ValueError(f"`n_peaks` is {n_peaks}, but only {len(peaks)} separate peaks fit around the genes.")
    loci = zip(peaks["chrom"], peaks["start"], strict=True)
    return peaks.set_axis([f"chr{name}:{left}-{left + PEAK_WIDTH}" for name, left in loci])


def _log_fold_changes(n_types: int, n_features: int, rng: np.random.Generator) -> Floats:
    """Give states by features, type after type: the sum of a lineage's, a type's and a state's changes."""

    def changes(groups: Integers, share: float) -> Floats:
        shape = (groups.max() + 1, n_features)
        return (rng.normal(0, FOLD_CHANGE_SPREAD, shape) * (rng.random(shape) < share))[groups]

    types, states = np.divmod(np.arange(n_types * STATES_PER_TYPE), STATES_PER_TYPE)
    lineages = types // TYPES_PER_LINEAGE
    return changes(lineages, LINEAGE_FEATURES) + changes(types, TYPE_FEATURES) + changes(states, STATE_FEATURES)


def _shares(log_rates: Floats) -> Floats:
    rates = np.exp(log_rates)
    return rates / rates.sum(axis=1, keepdims=True)


def _draw_types(n_cells: int, n_types: int, rng: np.random.Generator) -> pd.Categorical:
    """Give every type one cell, and the other cells to types whose sizes span a factor of ten."""
    sizes = rng.permutation(np.geomspace(1, 10, n_types))
    codes = np.concatenate([np.arange(n_types), rng.choice(n_types, n_cells - n_types, p=sizes / sizes.sum())])
    names = [f"Simulated {code // TYPES_PER_LINEAGE + 1}.{code % TYPES_PER_LINEAGE + 1}" for code in range(n_types)]
    return pd.Categorical.from_codes(rng.permutation(codes), names)


def _draw_counts(
    states: Floats, types: Integers, mixtures: Floats, depth: float, rng: np.random.Generator
) -> sparse.csr_matrix:
    """Draw each cell's reads from the states of its type, a chunk of cells at a time."""
    reads = rng.multinomial(np.ceil(depth * rng.lognormal(0, DEPTH_SPREAD, len(types))).astype(int), mixtures)
    step = int(np.ceil(READS_PER_CHUNK / depth))
    chunks = []
    for first in range(0, len(types), step):
        chunk_types, chunk_reads = types[first : first + step], reads[first : first + step]
        rows, columns = [], []
        for state, shares in enumerate(states):
            cells = np.flatnonzero(chunk_types == state // STATES_PER_TYPE)
            rows.append(np.repeat(cells, chunk_reads[cells, state % STATES_PER_TYPE]))
            columns.append(rng.choice(len(shares), len(rows[-1]), p=shares))
        entries = np.ones(chunk_reads.sum(), np.float32), (np.concatenate(rows), np.concatenate(columns))
        chunks.append(sparse.csr_matrix(entries, shape=(len(chunk_types), states.shape[1])))
    return sparse.vstack(chunks, format="csr")

"""The stage that matches features: genes to genes, peaks to genes and peaks to peaks. It knows no AnnData."""

from ._builds import bundled_genome, find_build
from ._carry import carry, merging
from ._features import Genes, Genome, Integers, Peaks, Strings, examples, normalise_chromosomes
from ._genes import GeneMatch, match_genes
from ._genome import GenomeLike, resolve_genome
from ._links import Links, link_genes, link_peaks, link_peaks_to_genes
from ._orthologs import translate_genes
from ._overlap import UPSTREAM, PeakGeneDistances, match_peaks, overlaps, peak_gene_distances
from ._symbols import ENSEMBL_ID, guess_species

__all__ = [
    "ENSEMBL_ID",
    "UPSTREAM",
    "GeneMatch",
    "Genes",
    "Genome",
    "GenomeLike",
    "Integers",
    "Links",
    "PeakGeneDistances",
    "Peaks",
    "Strings",
    "bundled_genome",
    "carry",
    "examples",
    "find_build",
    "guess_species",
    "link_genes",
    "link_peaks",
    "link_peaks_to_genes",
    "match_genes",
    "match_peaks",
    "merging",
    "normalise_chromosomes",
    "overlaps",
    "peak_gene_distances",
    "resolve_genome",
    "translate_genes",
]

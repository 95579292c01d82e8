"""The DNA of peaks, from a genome's FASTA file."""

import re
from os import PathLike

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._match import Peaks, examples, normalise_chromosomes
from ._text import reading

MIN_PEAKS_WITH_SEQUENCE = 0.9
"""A genome must have the bases of this share of the peaks. The rest may lie on contigs that it leaves out."""

_UNKNOWN_BASE = re.compile("[^ACGT]")


def read_sequences(path: str | PathLike[str], peaks: Peaks) -> list[str]:
    """Give each peak's bases in capitals, with N for any that is unknown, or "" if its chromosome is missing.

    One pass over the file needs no index, and so it may be gzipped, or lie in a folder that cannot be written to.
    """
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    sequences = [""] * len(peaks)
    names: list[str] = []
    on_chromosome = pd.Series(peaks.chrom).groupby(peaks.chrom).indices
    with reading(path, "the peaks' genome", "Pass a FASTA file of the peaks' own build.") as file:
        for title, bases in SimpleFastaParser(file):
            names += title.split()[:1] or [""]
            for peak in on_chromosome.get(normalise_chromosomes(names[-1:])[0], ()):
                start, end = peaks.start[peak], peaks.end[peak]
                if sequences[peak]:
                    raise ValueError(f"it has the chromosome {names[-1]!r} twice")
                if start >= len(bases):
                    raise ValueError(f"{names[-1]!r} has {len(bases):,} bases, but a peak there starts at {start:,}")
                sequences[peak] = _UNKNOWN_BASE.sub("N", bases[start:end].upper())
        lacking = np.array([not sequence.strip("N") for sequence in sequences])
        if lacking.mean() > 1 - MIN_PEAKS_WITH_SEQUENCE:
            raise ValueError(
                f"it has no bases for {lacking.sum():,} of {len(peaks):,} peaks, on the chromosomes "
                f"{examples(peaks.chrom[lacking])}. Its sequences are {examples(names)}"
            )
    return sequences


def base_content(sequences: list[str]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Count the bases of each sequence that are G or C, and those that are known."""
    strong = np.array([sequence.count("G") + sequence.count("C") for sequence in sequences])
    return strong, np.array([len(sequence) - sequence.count("N") for sequence in sequences])

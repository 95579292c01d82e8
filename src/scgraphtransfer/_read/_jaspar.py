"""Binding motifs, from a file in JASPAR's format."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from ._text import reading

BASES = "ACGT"


@dataclass(frozen=True, eq=False)
class Motif:
    """What a transcription factor binds."""

    id: str
    factor: str
    """Its gene's symbol, or several joined by `::`."""
    counts: NDArray[np.float64]
    """`BASES` by positions."""


def read_motifs(path: str | PathLike[str]) -> list[Motif]:
    """Read every motif of a file."""
    from Bio import motifs

    advice = "Each motif needs a line such as '>MA0002.3 Runx1' and four rows of counts, for A, C, G and T."
    with reading(path, "JASPAR motifs", advice) as file:
        lines = file.readlines()
        try:
            parsed = motifs.parse(lines, "jaspar")
        except Exception as error:  # Biopython raises a plain Exception for rows of unequal length.
            raise ValueError(repr(error)) from error
        found = [Motif(each.matrix_id, each.name, np.array([each.counts[base] for base in BASES])) for each in parsed]
        # Biopython would join a motif that lacks rows to the next one, or drop it.
        n_titles = sum(line.lstrip().startswith(">") for line in lines)
        if not found or len(found) != n_titles or not all(motif.id for motif in found):
            raise ValueError(f"it has {n_titles:,} titles and rows for {len(found):,} motifs")
        for motif in found:
            if not (motif.counts.size and np.isfinite(motif.counts).all() and motif.counts.min() >= 0):
                raise ValueError(f"{motif.id!r} has counts that are missing or negative")
    return found

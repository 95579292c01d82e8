"""Carry counts from one set of columns to another."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from ._features import Genes, Integers, Peaks, examples
from ._genes import match_genes
from ._overlap import match_peaks

MIN_KNOWN_GENES = 0.5
"""A later sample must have this share of the genes that a model compares."""


def merging(numbers: Integers, n_merged: int) -> csr_array:
    """Make the matrix that sums the columns with the same number, and drops those with a negative one."""
    kept = numbers >= 0
    starts = np.concatenate([[0], np.cumsum(kept)]).astype(np.int32)
    return csr_array(
        (np.ones(starts[-1], np.float32), numbers[kept].astype(np.int32), starts), (len(numbers), n_merged)
    )


def carry(known: Genes | Peaks, new: Genes | Peaks, *, needed: NDArray[np.bool_] | None = None) -> csr_array:
    """Make the matrix, new by known features, that carries counts over. Most of the `needed` genes must be there."""
    if type(known) is not type(new):
        raise ValueError(
            f"The model labels cells by their {type(known).__name__.lower()}, but these cells have "
            f"{type(new).__name__.lower()}. Fit a model on a query of this kind."
        )
    if all(np.array_equal(ours, vars(new)[name]) for name, ours in vars(known).items()):
        return eye_array(len(known), dtype=np.float32, format="csr")
    if isinstance(known, Peaks) and isinstance(new, Peaks):
        return match_peaks(known, new)
    assert isinstance(known, Genes)
    assert isinstance(new, Genes)

    match = match_genes(known, new)
    needed = np.ones(len(known), dtype=bool) if needed is None else needed
    missing = needed & (match.reference < 0)
    if missing.sum() > (1 - MIN_KNOWN_GENES) * needed.sum():
        raise ValueError(
            f"These cells lack {missing.sum():,} of the {needed.sum():,} genes that the model compares, such as "
            f"{examples(known.names[missing])}. Pass all genes rather than a selection, or fit a model on these cells."
        )
    numbers, first = np.unique(match.reference, return_index=True)
    return merging(np.where(match.query >= 0, first[numbers >= 0][match.query], -1), len(known))

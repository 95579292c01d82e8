"""What users computed themselves for the query: an embedding, or gene activity."""

from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy.sparse import issparse

from .._match import Genes, Integers, examples
from ._side import Side, read_side


def read_embedding(adata: AnnData, use_rep: str) -> NDArray[np.float32]:
    """Return a copy of `obsm[use_rep]`."""
    if use_rep not in adata.obsm:
        raise ValueError(f"`use_rep={use_rep!r}` is not in the query's `.obsm`: {examples(list(adata.obsm), 10)}.")
    stored = adata.obsm[use_rep]
    try:
        embedding = np.array(stored.toarray() if issparse(stored) else stored, dtype=np.float32, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"`use_rep={use_rep!r}` must hold numbers: {error}") from error
    if embedding.ndim != 2 or embedding.shape[1] < 2:
        raise ValueError(f"`use_rep={use_rep!r}` must be cells by two or more dimensions, not {embedding.shape}.")
    if n_bad := int((~np.isfinite(embedding)).any(axis=1).sum()):
        raise ValueError(f"`use_rep={use_rep!r}` holds NaN or infinite values for {n_bad:,} cells.")
    return embedding


def read_activity(query: AnnData, activity: AnnData) -> Side:
    """Read a matrix of cells by genes, with its rows in the order of the query's cells."""
    if not isinstance(activity, AnnData):
        raise TypeError(f"`activity` must be an AnnData of cells by genes, but got {type(activity).__name__}.")
    rows = _line_up(query.obs_names, activity.obs_names)
    side = read_side(activity, role="activity")
    if not isinstance(side.features, Genes):
        raise ValueError(f"`activity` must hold genes, but its features are peaks: {examples(activity.var_names)}.")
    return side if rows is None else replace(side, counts=side.counts.select(rows))


def _line_up(cells: pd.Index, available: pd.Index) -> Integers | None:
    if cells.equals(available):
        return None
    if not (cells.is_unique and available.is_unique):
        raise ValueError(
            "Cell names repeat, so `activity` cannot be lined up with the query by name. "
            "Give it the query's `obs_names`, in the same order."
        )
    rows = available.get_indexer(cells)
    if (rows < 0).any():
        raise ValueError(
            f"`activity` lacks {(rows < 0).sum():,} of the query's {len(cells):,} cells, such as "
            f"{examples(cells[rows < 0])}. Its own cells are named {examples(available)}."
        )
    return rows

"""Tell gene activity from expression. Both are cells by genes, but only transcripts can be abundant.

A cell has thousands of transcripts of each ribosomal protein's gene, and a nucleus as many of MALAT1. Each has two
copies of their DNA, as of any gene's.
"""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_array

from .._match import Genes
from ._side import Side

Kind = Literal["expression", "activity", "peaks"]

KIND_KEY = "sgt_kind"
"""In `uns`, where `gene_activity` says what it made."""

N_CELLS = 200
"""Cells that are looked at."""

MIN_GENES, MIN_RIBOSOMAL_GENES = 10_000, 50
"""With fewer, the genes are a selection or of another species, and their average says nothing."""

MAX_RIBOSOMAL = 3.0
"""In gene activity, ribosomal proteins' genes have at most this many times the value of the average gene..."""

MAX_MALAT1 = 40.0
"""...MALAT1 at most this many times..."""

MAX_ANY = 150.0
"""...and, as a rule, no gene more than this."""

MAX_DETECTED = 0.5
"""Scores are dense if a cell has more than this share of the genes that any has."""

MIN_CELLS = 20
"""Fewer cells detect few genes between them, and so always look dense."""

KEPT_SHARE = 0.25
"""Of a cell's dense scores, at most this share are kept."""


def possible_kinds(adata: AnnData, side: Side) -> tuple[Kind, ...]:
    """Say which kinds the values look like. There is none if they are genes that cannot show it."""
    if not isinstance(side.features, Genes):
        return ("peaks",)
    if str(adata.uns.get(KIND_KEY)) == "activity":
        return ("activity",)
    names = pd.Index(side.features.names)
    ribosomal, malat1 = names.str.fullmatch(r"(RP[LS]|Rp[ls])\d+[ALal]?"), names.isin(["MALAT1", "Malat1"])
    if len(names) < MIN_GENES or ribosomal.sum() < MIN_RIBOSOMAL_GENES or not (sums := _some_rows(side).sum(0)).any():
        return ()
    relative = sums / sums[sums > 0].mean()
    if relative[ribosomal].mean() > MAX_RIBOSOMAL or relative[malat1].sum() > MAX_MALAT1:
        return ("expression",)
    if relative.max() > MAX_ANY:
        return ()
    return ("activity",) if malat1.any() else ("expression", "activity")


def find_kind(adata: AnnData, side: Side, likely: Kind | None) -> Kind:
    """Say what a query's values are. If they cannot show it, take the `likely` kind, or else expression."""
    kinds = possible_kinds(adata, side)
    if len(kinds) > 1 and likely is None:
        raise ValueError(
            "The query could hold gene activity or expression: no gene is abundant, as some always are in RNA, but the "
            "one that would settle it, MALAT1, is missing. Pass `query_kind='activity'` or `query_kind='expression'`."
        )
    return kinds[0] if len(kinds) == 1 else likely or "expression"


def is_dense(side: Side) -> bool:
    """Tell whether most genes have a score in every cell, as after imputation."""
    rows = _some_rows(side)
    return rows.shape[0] >= MIN_CELLS and rows.nnz > MAX_DETECTED * rows.shape[0] * len(np.unique(rows.indices))


def sparsified(scores: csr_array) -> csr_array:
    """Keep some of each cell's genes, each with a chance in proportion to its score, as shallow sequencing would."""
    lengths = np.diff(scores.indptr)
    wanted = KEPT_SHARE * lengths / scores.sum(1).clip(min=1e-30)
    chances = np.minimum(scores.data * np.repeat(wanted, lengths), 1)
    # A gene is kept where the cell's running sum of chances passes a whole number, which takes no random numbers.
    sums = np.concatenate([[0], np.cumsum(chances, dtype=float)])
    starts = np.repeat(sums[scores.indptr[:-1]], lengths)
    kept = scores.copy()
    kept.data *= np.floor(sums[1:] - starts) > np.floor(sums[:-1] - starts)
    kept.eliminate_zeros()
    return kept


def _some_rows(side: Side) -> csr_array:
    n_cells = side.counts.shape[0]
    return side.counts.rows(np.arange(0, n_cells, max(n_cells // N_CELLS, 1)))

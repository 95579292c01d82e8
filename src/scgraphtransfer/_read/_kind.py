"""Tell gene activity from expression. Both are cells by genes, but only transcripts can be abundant.

A cell has thousands of transcripts of each ribosomal protein's gene, and a nucleus as many of MALAT1. Each has two
copies of their DNA, as of any gene's.
"""

from typing import Literal

import numpy as np
import pandas as pd
from anndata import AnnData

from .._match import Genes
from ._side import Side

Kind = Literal["expression", "activity", "peaks"]

KIND_KEY = "sgt_kind"
"""In `uns`, where `gene_activity` says what it made."""

N_CELLS = 200
"""Cells that are looked at."""

MIN_RIBOSOMAL_GENES = 50
"""With fewer of the about 75, the genes are a selection or of another species, and their average says nothing."""

MAX_RIBOSOMAL = 3.0
"""In gene activity, ribosomal proteins' genes have at most this many times the value of the average gene..."""

MAX_MALAT1 = 40.0
"""...MALAT1 at most this many times..."""

MAX_ANY = 100.0
"""...and, as a rule, no gene more than this."""


def find_kind(adata: AnnData, side: Side, fallback: Kind | None = None) -> Kind:
    """Say what the values are. If they cannot show it, take the `fallback`, or else expression if that is likely."""
    if not isinstance(side.features, Genes):
        return "peaks"
    if str(adata.uns.get(KIND_KEY)) == "activity":
        return "activity"
    names = pd.Index(side.features.names)
    ribosomal, malat1 = names.str.fullmatch(r"(RP[LS]|Rp[ls])\d+[ALal]?"), names.isin(["MALAT1", "Malat1"])
    if ribosomal.sum() < MIN_RIBOSOMAL_GENES:
        return fallback or "expression"
    n_cells = side.counts.shape[0]
    sums = side.counts.rows(np.arange(0, n_cells, max(n_cells // N_CELLS, 1))).sum(0)
    if not sums.any():
        return fallback or "expression"
    relative = sums / sums[sums > 0].mean()
    if relative[ribosomal].mean() > MAX_RIBOSOMAL or relative[malat1].sum() > MAX_MALAT1:
        return "expression"
    if malat1.any():
        return "activity"
    if fallback or relative.max() > MAX_ANY:
        return fallback or "expression"
    raise ValueError(
        "The query could hold gene activity or expression: no gene is abundant, as some always are in RNA, but the "
        "one that would settle it, MALAT1, is missing. Pass `query_kind='activity'` or `query_kind='expression'`."
    )

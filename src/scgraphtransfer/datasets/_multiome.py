"""The container of the example multiomes."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from anndata import AnnData

if TYPE_CHECKING:
    from mudata import MuData


def multiome(rna: AnnData, atac: AnnData) -> MuData:
    """Join two modalities of the same cells."""
    from mudata import MuData

    with warnings.catch_warnings():
        # mudata 0.3 announces a change of default on every update; the option that it suggests is gone in 0.4.
        warnings.filterwarnings("ignore", "From 0.4", FutureWarning)
        return MuData({"rna": rna, "atac": atac})

"""Count off cells within their groups, as sampling and plotting both do."""

import numpy as np
from numpy.typing import NDArray

from ._match import Integers


def rank_within(groups: Integers) -> NDArray[np.int64]:
    """Count, for each cell, the earlier ones of its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks

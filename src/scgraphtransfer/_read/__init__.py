"""The stage that reads: from AnnData and MuData, as users have them, to arrays."""

from ._containers import Sides, find_query, find_sides
from ._counts import Counts
from ._obs import Labels, read_labels
from ._side import Side, read_side
from ._supplied import read_activity, read_embedding

__all__ = [
    "Counts",
    "Labels",
    "Side",
    "Sides",
    "find_query",
    "find_sides",
    "read_activity",
    "read_embedding",
    "read_labels",
    "read_side",
]

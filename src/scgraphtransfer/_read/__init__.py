"""The stage that reads: from AnnData and MuData, as users have them, to arrays."""

from ._containers import Sides, find_query, find_sides
from ._counts import Counts
from ._features import read_features
from ._fragments import match_barcodes, read_fragments, read_header
from ._obs import Labels, read_labels, read_obs
from ._side import Side, read_genome_hint, read_side
from ._supplied import read_activity, read_embedding

__all__ = [
    "Counts",
    "Labels",
    "Side",
    "Sides",
    "find_query",
    "find_sides",
    "match_barcodes",
    "read_activity",
    "read_embedding",
    "read_features",
    "read_fragments",
    "read_genome_hint",
    "read_header",
    "read_labels",
    "read_obs",
    "read_side",
]

"""The stage that reads: from AnnData and MuData, as users have them, to arrays."""

from ._containers import (
    Container,
    StaleMuDataError,
    find_query,
    find_result,
    find_side,
    find_sides,
    modality_name,
    rows_in_parent,
)
from ._counts import Counts
from ._features import read_features
from ._fragments import match_barcodes, read_fragments, read_header
from ._obs import Labels, as_categorical, read_labels, read_obs
from ._query import Query, Rows, chunks, read_queries
from ._side import Side, read_genome_hint, read_side
from ._supplied import read_activity, read_embedding

__all__ = [
    "Container",
    "Counts",
    "Labels",
    "Query",
    "Rows",
    "Side",
    "StaleMuDataError",
    "as_categorical",
    "chunks",
    "find_query",
    "find_result",
    "find_side",
    "find_sides",
    "match_barcodes",
    "modality_name",
    "read_activity",
    "read_embedding",
    "read_features",
    "read_fragments",
    "read_genome_hint",
    "read_header",
    "read_labels",
    "read_obs",
    "read_queries",
    "read_side",
    "rows_in_parent",
]

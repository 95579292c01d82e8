"""The stage that reads: from AnnData and MuData, as users have them, to arrays."""

from ._bed import read_intervals
from ._containers import (
    Container,
    find_modality,
    find_query,
    find_result,
    find_side,
    find_sides,
    modality_name,
    require_mudata,
    rows_in_parent,
)
from ._counts import Counts
from ._fasta import base_content, read_sequences
from ._features import read_features
from ._fragments import match_barcodes, read_fragments, read_header
from ._jaspar import BASES, Motif, read_motifs
from ._kind import KIND_KEY, Kind, possible_kinds
from ._obs import MISSING_LABELS, Labels, as_categorical, read_labels, read_obs
from ._query import Query, Rows, chunks, read_queries
from ._side import Side, read_genome_hint, read_side
from ._supplied import read_activity, read_embedding

__all__ = [
    "BASES",
    "KIND_KEY",
    "MISSING_LABELS",
    "Container",
    "Counts",
    "Kind",
    "Labels",
    "Motif",
    "Query",
    "Rows",
    "Side",
    "as_categorical",
    "base_content",
    "chunks",
    "find_modality",
    "find_query",
    "find_result",
    "find_side",
    "find_sides",
    "match_barcodes",
    "modality_name",
    "possible_kinds",
    "read_activity",
    "read_embedding",
    "read_features",
    "read_fragments",
    "read_genome_hint",
    "read_header",
    "read_intervals",
    "read_labels",
    "read_motifs",
    "read_obs",
    "read_queries",
    "read_sequences",
    "read_side",
    "require_mudata",
    "rows_in_parent",
]

"""From labels to biology: markers, motifs and copy numbers. It knows no AnnData."""

from ._background import MatchedPeaks, draw_candidates
from ._copy_number import Windows
from ._extras import require
from ._groups import Floats, GroupSums, read_chunks
from ._motifs import of_factors, scan
from ._nearest_genes import nearest_genes

__all__ = [
    "Floats",
    "GroupSums",
    "MatchedPeaks",
    "Windows",
    "draw_candidates",
    "nearest_genes",
    "of_factors",
    "read_chunks",
    "require",
    "scan",
]

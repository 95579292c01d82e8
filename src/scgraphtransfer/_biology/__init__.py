"""From labels to biology: markers, motifs and copy numbers. It knows no AnnData."""

from ._groups import GroupSums

__all__ = ["GroupSums"]

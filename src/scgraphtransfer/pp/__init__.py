"""Preprocessing: gene activity and orthologs."""

from ._gene_activity import gene_activity
from ._map_orthologs import map_orthologs

__all__ = ["gene_activity", "map_orthologs"]

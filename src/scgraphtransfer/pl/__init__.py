"""Plots of a transfer's results. They work without a UMAP, and store nothing."""

from ._cnv import cnv
from ._confidence import confidence
from ._confusion import confusion
from ._connectivity import connectivity
from ._embedding import embedding
from ._evidence import evidence
from ._marker_peaks import marker_peaks
from ._reliability import reliability
from ._report import report
from ._sankey import sankey
from ._training import training

__all__ = [
    "cnv",
    "confidence",
    "confusion",
    "connectivity",
    "embedding",
    "evidence",
    "marker_peaks",
    "reliability",
    "report",
    "sankey",
    "training",
]

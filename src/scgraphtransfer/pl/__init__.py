"""Plots of a transfer's results. They work without a UMAP, and store nothing."""

from ._reliability import reliability

__all__ = ["reliability"]

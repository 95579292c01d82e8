"""A fitted alignment, and what it says of each query cell."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from .._embed import Cells
from .._graph import Graph, Neighbors
from .._linalg import unit_rows
from ._evidence import CountEvidence
from ._mixture import Mixture

N_HOPS = 2
"""Accessibility is averaged over this many steps of the cell graph, as one cell has too few counts."""

FEATURE_LENGTH = 3.0
"""The typical length of a cell's features in a network."""


@dataclass(frozen=True, eq=False)
class Description:
    """Query cells as the later stages see them."""

    points: Tensor
    """Shared coordinates, smoothed where they need it."""
    gene_features: Tensor
    peak_features: Tensor | None
    evidence: Tensor
    """The log-likelihood of each cell's own counts under each type."""

    def take(self, cells: slice) -> Self:
        """Select cells."""
        return replace(self, **{name: values[cells] for name, values in vars(self).items() if values is not None})


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where the reference's types lie in the query."""

    mixture: Mixture
    counts: CountEvidence | None
    """For accessibility, which is smoothed before the mixture sees it."""
    extent: float
    """The typical distance of a reference cell from the middle of the types."""
    middle: Tensor
    """The point from which the directions of a query's cells are compared, where it has no coordinates of its own."""

    def gene_features(self, points: Tensor) -> Tensor:
        """Turn the shared coordinates of either side into features."""
        centred = points - self.mixture.centres.mean(0)
        return FEATURE_LENGTH * (unit_rows(centred) if self.counts is None else centred / self.extent)

    def position(self, cells: Cells) -> Tensor:
        """Give the coordinates in which query cells find their neighbours."""
        return position(cells, self.middle)

    def evidence(self, cells: Cells) -> Tensor:
        """Find the log-likelihood of each cell's own counts under each type."""
        return self.mixture.log_likelihoods(cells.shared) if self.counts is None else self.counts(cells)

    def describe(self, cells: Cells, graph: Graph) -> Description:
        """Describe the cells of a graph."""
        if self.counts is None or cells.own is None:
            return Description(cells.shared, self.gene_features(cells.shared), None, self.evidence(cells))
        points = smoothed(cells, graph)
        return Description(points, self.gene_features(points), FEATURE_LENGTH * cells.own, self.evidence(cells))


def position(cells: Cells, middle: Tensor) -> Tensor:
    """Give the coordinates in which query cells find their neighbours: their own, or their directions from `middle`."""
    return FEATURE_LENGTH * unit_rows(cells.shared - middle) if cells.own is None else cells.own


def smoothed(cells: Cells, graph: Graph | Neighbors) -> Tensor:
    """Pool the counts behind the shared coordinates over each cell's neighbourhood."""
    sums = cells.depth[:, None] * torch.nn.functional.pad(cells.shared, (0, 1), value=1.0)
    for _ in range(N_HOPS):
        sums = graph.mean(sums)
    return sums[:, :-1] / sums[:, -1:].clamp(min=1e-9)

"""Nearest and mutual neighbours, a block of cells at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

CELLS_PER_NEIGHBOR = 30
"""A small query gets one neighbour for this many cells, and at least three, or most would be of other types."""

_BLOCK_ENTRIES = {"cpu": 2**21, "cuda": 2**28}
"""How many distances are held at once: what fits a CPU's cache, or a gigabyte of a GPU's memory."""

_GROUP = 8
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class Neighbors:
    """For each point, its nearest targets and the distances to them, in no order."""

    indices: Tensor
    distances: Tensor
    n_targets: int

    @property
    def reach(self) -> Tensor:
        """The distance from each point to the farthest of its neighbours."""
        return self.distances.amax(1)

    def mean(self, values: Tensor) -> Tensor:
        """Average the targets' values over each point's neighbours."""
        return torch.nn.functional.embedding_bag(self.indices, values.contiguous())

    def edges(self, keep: Tensor | None = None) -> csr_array:
        """Mark the neighbours, or those to `keep`, in a matrix of points by targets."""
        kept = np.ones(self.indices.shape, dtype=bool) if keep is None else keep.cpu().numpy()
        columns = self.indices.cpu().numpy()[kept].astype(np.int32)
        starts = np.concatenate([[0], np.cumsum(kept.sum(1))]).astype(np.int32)
        edges = csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(kept), self.n_targets))
        edges.sort_indices()
        return edges


def most_neighbors(n_cells: int) -> int:
    """Bound the neighbours of a query's cells by its size."""
    return max(n_cells // CELLS_PER_NEIGHBOR, 3)


def nearest(points: Tensor, targets: Tensor, k: int) -> Neighbors:
    """Find the `k` nearest targets of each point, exactly. A point that is also a target finds itself."""
    k = min(k, len(targets))
    centre = targets.mean(0)
    points, targets = points - centre, targets - centre
    # With half the squared length as one more coordinate, a single product ranks the targets.
    ranking = torch.cat([targets, -targets.square().sum(1, keepdim=True) / 2], 1)
    padding = ranking.new_zeros(-len(targets) % _GROUP, ranking.shape[1])
    padding[:, -1] = torch.finfo(torch.float32).min
    ranking = torch.cat([ranking, padding]).T.contiguous()

    indices, distances = [], []
    for block in points.split(max(1, _BLOCK_ENTRIES[points.device.type] // len(targets))):
        best = _largest(torch.nn.functional.pad(block, (0, 1), value=1.0) @ ranking, k)
        indices.append(best)
        distances.append((torch.embedding(targets, best) - block[:, None]).norm(dim=2))
    return Neighbors(torch.cat(indices), torch.cat(distances), len(targets))


def _largest(scores: Tensor, k: int) -> Tensor:
    """Find the columns of the `k` largest scores of each row.

    They lie in the `k` groups of columns with the largest maxima, and taking maxima is much quicker than selecting.
    """
    n_groups = scores.shape[1] // _GROUP
    if n_groups <= 4 * k:
        return scores.topk(k, sorted=False).indices
    groups = scores.view(len(scores), _GROUP, n_groups).amax(1).topk(k, sorted=False).indices
    columns = (groups[:, None] + n_groups * torch.arange(_GROUP, device=scores.device)[:, None]).flatten(1)
    return columns.gather(1, scores.gather(1, columns).topk(k, sorted=False).indices)


@dataclass(frozen=True, eq=False)
class Targets:
    """Cells that others link to. A link is mutual if it is within the target's own reach."""

    points: Tensor
    reach: Tensor
    k: int

    @classmethod
    def facing(cls, points: Tensor, others: Tensor, k: int) -> Self:
        """Let each of `points` reach as far as its `k` nearest among `others`."""
        return cls(points, nearest(points, others, k).reach, k)

    @classmethod
    def among_themselves(cls, points: Tensor, k: int, *, mutual: bool = True) -> tuple[Self, Neighbors]:
        """Make targets of `points`, and find their neighbours among each other."""
        neighbors = nearest(points, points, k)
        return cls(points, neighbors.reach if mutual else torch.full_like(neighbors.reach, torch.inf), k), neighbors

    def find(self, points: Tensor) -> Neighbors:
        """Find the nearest targets of each point."""
        return nearest(points, self.points, self.k)

    def accept(self, neighbors: Neighbors, *, itself: bool) -> csr_array:
        """Keep the mutual links. Unless `itself`, a target in the same place is the cell itself, and is dropped."""
        keep = neighbors.distances <= self.reach[neighbors.indices] * (1 + _ROUNDING)
        if not itself:
            keep &= neighbors.distances > self._same_place
        return neighbors.edges(keep)

    def find_itself(self, neighbors: Neighbors) -> tuple[Tensor, Tensor]:
        """Tell whether each point is one of the targets, and which target is nearest."""
        distances, columns = neighbors.distances.min(1)
        return distances <= self._same_place, neighbors.indices.gather(1, columns[:, None])[:, 0]

    @property
    def _same_place(self) -> Tensor:
        return _ROUNDING * self.points.square().mean().sqrt()


def mutual_neighbors(first: Tensor, second: Tensor, k: int) -> csr_array:
    """Mark the pairs of `first` by `second` in which each is among the other's `k` nearest."""
    targets = Targets.facing(second, first, k)
    return targets.accept(targets.find(first), itself=True)


def mutual_edges(points: Tensor, k: int) -> csr_array:
    """Link the cells of one set that are among each other's `k` nearest, themselves included."""
    targets, neighbors = Targets.among_themselves(points, k)
    edges = targets.accept(neighbors, itself=False)
    return edges.minimum(edges.T)  # The allowance for rounding can admit a link in one direction only.

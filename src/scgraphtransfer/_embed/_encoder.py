"""From a query's rows to the coordinates that a model works with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from .._linalg import unit_rows
from .._read import Query, Rows
from .._runtime import Runtime
from ._normalise import effective_counts
from ._projection import Projection


@dataclass(frozen=True, eq=False)
class Cells:
    """Embedded cells of a query."""

    points: Tensor
    """First the coordinates that are shared with the reference, then any that only the query has."""
    depth: Tensor
    """The counts on which the shared coordinates rest."""
    n_shared: int
    peak_scores: Tensor
    """The log-likelihoods of the second round, or a column of zeros where there is none."""

    def __len__(self) -> int:
        return len(self.points)

    @property
    def shared(self) -> Tensor:
        """Coordinates in which the reference's types are expected somewhere."""
        return self.points[:, : self.n_shared]

    @property
    def own(self) -> Tensor | None:
        """Coordinates from the query's peaks, or from its owner."""
        return self.points[:, self.n_shared :] if self.points.shape[1] > self.n_shared else None

    def take(self, cells: Tensor) -> Self:
        """Select cells."""
        return type(self)(self.points[cells], self.depth[cells], self.n_shared, self.peak_scores[cells])

    def shifted(self, shifts: Tensor) -> Self:
        """Take a shift from all cells, or from each."""
        return replace(self, points=self.points - shifts)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Put cells together."""
        points, depth, scores = (
            torch.cat([vars(part)[name] for part in parts]) for name in ("points", "depth", "peak_scores")
        )
        return cls(points, depth, parts[0].n_shared, scores)


@dataclass(frozen=True, eq=False)
class Encoder:
    """The projections of one modality of a query."""

    shared: Projection
    """It takes the user's gene activity, if the model was fitted with one."""
    spectral: Projection | None
    embedding_scale: float
    """The factor that gives the user's own embedding, if there is one, the spread of the spectral one."""
    second_round: Projection | None = None

    def of(self, query: Query, runtime: Runtime) -> Callable[[Rows], Cells]:
        """Prepare for the columns of one sample."""
        shared = self.shared.of((query.activity or query.side).features, runtime)
        spectral = self.spectral and self.spectral.of(query.side.features, runtime)
        second_round = self.second_round and self.second_round.of(query.side.features, runtime)

        def encode(rows: Rows) -> Cells:
            points, depth = shared(rows.counts if rows.activity is None else rows.activity)
            own = []
            if spectral:
                own = [unit_rows(spectral(rows.counts)[0])]
            elif rows.embedding is not None:
                own = [self.embedding_scale * runtime.tensor(rows.embedding)]
            scores = torch.zeros_like(points[:, :1])
            if second_round:
                for_one_peak, n_open = second_round(rows.counts)
                scores = effective_counts(n_open) * for_one_peak
            return Cells(torch.cat([points, *own], 1), depth, points.shape[1], scores)

        return encode

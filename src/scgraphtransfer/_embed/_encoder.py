"""From a query's rows to the coordinates that a model works with."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from .._linalg import unit_rows
from .._markers import Markers
from .._match import Genes, Peaks
from .._read import Query, Rows
from .._runtime import Runtime
from ._normalise import effective_counts, log_shares, shares
from ._projection import Projection

MIN_FEATURES = 200
"""A barcode may be an empty droplet if it has fewer features than this, the usual cut-off..."""

MIN_FEATURE_SHARE = 0.2
"""...and less than this share of those of the cells that hold most of the sample's counts."""


def informative(n_features: Tensor) -> Tensor:
    """Tell cells from nearly empty barcodes, which are all alike and would take a type for themselves."""
    typical = n_features.square().sum() / n_features.sum().clamp(min=1)
    return n_features >= (MIN_FEATURE_SHARE * typical).clamp(min=1, max=MIN_FEATURES)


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
    marker_fit: Tensor
    """How well each cell fits each type's markers, or a column of zeros where there are none."""
    n_features: Tensor
    """The number of genes or peaks in which each cell has counts."""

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

    @property
    def informative(self) -> Tensor:
        """Which cells may shape a fit."""
        return (self.depth > 0) & informative(self.n_features)

    def take(self, cells: Tensor) -> Self:
        """Select cells."""
        return replace(self, **{name: values[cells] for name, values in self._arrays.items()})

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Put cells together."""
        arrays = [part._arrays for part in parts]
        joined: dict[str, Any] = {name: torch.cat([each[name] for each in arrays]) for name in arrays[0]}
        return replace(parts[0], **joined)

    @property
    def _arrays(self) -> dict[str, Any]:
        return {name: values for name, values in vars(self).items() if isinstance(values, Tensor)}


@dataclass(frozen=True, eq=False)
class Encoder:
    """The projections of one modality of a query."""

    shared: Projection
    """It takes the user's gene activity, if the model was fitted with one."""
    spectral: Projection | None
    embedding_scale: float | Tensor
    """The weight of the user's own embedding, if there is one, or that of each of its dimensions."""
    second_round: Projection | None = None
    markers: Markers | None = None
    """Over the inputs of `shared`."""
    embedding_origin: float | Tensor = 0.0

    def of(self, query: Query, runtime: Runtime) -> Callable[[Rows], Cells]:
        """Prepare for the columns of one sample."""
        shared = self._shared_of((query.activity or query.side).features, runtime)
        spectral = self.spectral and self.spectral.of(query.side.features, runtime)
        second_round = self.second_round and self.second_round.of(query.side.features, runtime)

        def encode(rows: Rows) -> Cells:
            points, depth, marker_fit = shared(rows.counts if rows.activity is None else rows.activity)
            own = [unit_rows(spectral(rows.counts)[0])] if spectral else []
            if rows.embedding is not None:
                own.append(self.embedding_scale * (runtime.tensor(rows.embedding) - self.embedding_origin))
            scores = torch.zeros_like(points[:, :1])
            if second_round:
                for_one_peak, n_open = second_round(rows.counts)
                scores = effective_counts(n_open) * for_one_peak
            n_features = runtime.tensor(np.diff(rows.counts.indptr))
            return Cells(torch.cat([points, *own], 1), depth, points.shape[1], scores, marker_fit, n_features)

        return encode

    def _shared_of(self, features: Genes | Peaks, runtime: Runtime) -> Callable[[csr_array], tuple[Tensor, ...]]:
        """Prepare to find the shared coordinates, the depths and the fit to the markers."""
        if (markers := self.markers) is None:
            project = self.shared.of(features, runtime)
            return lambda counts: (*project(counts), runtime.tensor(np.zeros((counts.shape[0], 1))))
        inputs, depth_weights = self.shared.columns(features)
        measured = np.bincount(inputs.indices, minlength=inputs.shape[1]) > 0

        def both(counts: csr_array) -> tuple[Tensor, ...]:
            depth = counts @ depth_weights
            values = shares(counts @ inputs, depth)
            fit = markers.correlations(log_shares(values), measured)
            return self.shared.of_shares(values, runtime), runtime.tensor(depth), fit

        return both

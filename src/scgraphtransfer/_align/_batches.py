"""Bring a batch to where the fitted cells are. A later sample is a batch like any other.

A batch is aligned as a whole query is, by a mixture with free shares whose types the markers name. Each cell then moves
as its type does. So what is removed is the difference within types, whatever the batch is made of.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._embed import Cells
from .._graph import most_neighbors, nearest
from .._linalg import group_means, whitening
from .._markers import marker_prior
from .._match import Integers
from .._read import Query, Rows, chunks
from .._recipe import Recipe
from .._runtime import Runtime
from ._alignment import position
from ._displacement import Expectation
from ._mixture import RIDGE, Mixture, padded, within_covariance
from ._mixture_fit import fit_mixture
from ._naming import Namer

MAX_CELLS = 40_000
"""The batches of a query are aligned on at most this many cells in all..."""

BATCH_CELLS = 5000
"""...and the mixture of each is fitted to at most this many."""

PRIOR_CELLS = 5
"""A batch's composition is estimated as if it also held this many of the fitted cells."""

MIN_FITTED_CELLS = 20
"""With fewer fitted cells of a type, the embedding of the peaks and the network know too little of it."""

MIN_GAP = 2.0
"""Cells stand out from the fitted types if their mean is this many standard deviations from where those put it."""

MIN_SIGNAL = 2.0
"""A batch stays where it is unless its squared offset is this many times what the noise of its cells would give."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Where the types lie in one batch."""

    mixture: Mixture
    offsets: Tensor
    """From each type's place among the fitted cells to its place in the batch."""
    shares: Tensor
    """The batch's composition."""

    @property
    def is_shifted(self) -> bool:
        """Whether its cells have to move."""
        return bool(self.offsets.any())


@dataclass(frozen=True, eq=False)
class BatchAligner:
    """The fitted cells, in all their coordinates, as the target of every batch."""

    types: Expectation
    log_shares: Tensor
    marker_weight: float
    means: Tensor
    """Of the fitted cells that `_fitted` gives to each type. A batch that repeats them has not moved."""
    namer: Namer | None = None
    """For accessibility, in which single cells have too few counts to show their markers."""

    @classmethod
    def fit(cls, cells: Cells, memberships: Tensor, mixture: Mixture, sizes: Tensor, marker_weight: float) -> Self:
        """Describe the cells that `mixture` was fitted to. The reference has `sizes` cells of each type."""
        points, found = cells.points, memberships.sum(0)
        # A type that these cells lack is where the mixture expects it, but only markers can show that it has come.
        expected = torch.cat([mixture.centres, points.mean(0)[cells.n_shared :].expand(len(found), -1)], 1)
        centres = (memberships.T @ points + expected) / (found[:, None] + 1)
        types = Expectation(
            centres, within_covariance(points, memberships, centres), sizes if marker_weight else found.round()
        )
        aligner = cls(types, mixture.log_shares, marker_weight, centres)
        return replace(aligner, means=group_means(points, aligner._memberships(cells, aligner._fitted)))

    def remove(self, cells: Cells, batches: Integers, aligned: list[Batch], runtime: Runtime) -> Cells:
        """Move cells from their batches to the fitted cells."""
        points = cells.points.clone()
        for batch, rows in zip(aligned, rows_by_batch(batches, len(aligned)), strict=True):
            if len(rows) and batch.is_shifted:
                part = cells.take(runtime.index(rows))
                points[runtime.index(rows)] -= self._memberships(part, batch.mixture) @ batch.offsets
        return replace(cells, points=points)

    def newcomers(self, cells: Cells, batches: Integers, aligned: list[Batch], runtime: Runtime) -> Tensor:
        """Find each cell's probability of each type that its batch has shown, but the fitted cells could not teach."""
        found = cells.points.new_zeros(len(cells), len(self.means))
        for batch, rows in zip(aligned, rows_by_batch(batches, len(aligned)), strict=True):
            if self.namer and len(rows) and batch.is_shifted:
                part = cells.take(runtime.index(rows))
                found[runtime.index(rows)] = self._lacking * self._memberships(part, batch.mixture)
        return found

    @property
    def _lacking(self) -> Tensor:
        return self.types.sizes < MIN_FITTED_CELLS

    @property
    def _fitted(self) -> Mixture:
        return Mixture(self.types.centres, whitening(padded(self.types.covariance, RIDGE)), self.log_shares)

    def _memberships(self, cells: Cells, mixture: Mixture) -> Tensor:
        return mixture.probabilities(cells.points, marker_prior(cells.marker_fit, self.marker_weight))

    def align(self, cells: Cells) -> Batch:
        """Find the types in the cells of one batch."""
        fitted = self._fitted
        in_place = Batch(fitted, torch.zeros_like(self.means), self.log_shares.softmax(0))
        if not len(cells := cells.take(cells.informative)):
            return in_place
        memberships = self._memberships(cells, fitted)
        offset = (cells.points - memberships @ self.means).mean(0) @ fitted.whitening
        if len(cells) * offset.square().sum() <= MIN_SIGNAL * len(offset):
            return replace(in_place, shares=self._shares(memberships))
        # Both sides are of one modality here, as the sides of a transfer between genes are.
        recipe = Recipe.tuned("rna").replace(marker_weight=self.marker_weight, second_start=bool(self.marker_weight))
        # Evenly spaced along one coordinate, the chosen cells do not depend on the order of the rows.
        cells = cells.take(cells.points[:, 0].argsort()[:: math.ceil(len(cells) / BATCH_CELLS)])
        marker_fit = cells.marker_fit
        if self.marker_weight:
            places = position(cells, self.types.centres.mean(0)[: cells.n_shared])
            marker_fit = nearest(places, places, min(recipe.n_neighbors, most_neighbors(len(cells)))).mean(marker_fit)
        if self.namer is None:
            mixture, memberships = fit_mixture(cells.points, marker_fit, self.types, recipe)
        else:
            mixture, memberships = self._with_newcomers(cells, self.namer, recipe)
        return Batch(mixture, mixture.centres - self.types.centres, self._shares(memberships))

    def _with_newcomers(self, cells: Cells, namer: Namer, recipe: Recipe) -> tuple[Mixture, Tensor]:
        """Let the reference name the types that the fitted cells lack, and the fitted cells name the others."""
        new, fitted = self._lacking * namer.soft_labels(cells), self._fitted
        # Beside other cells, those of a type must stand out, or the network is the better judge of them.
        unexplained = group_means(cells.points - fitted.probabilities(cells.points) @ fitted.centres, new)
        new = new * (((unexplained @ fitted.whitening).norm(dim=1) > MIN_GAP) | (new.mean(0) > 0.5))
        rest = 1 - new.sum(1, keepdim=True)
        familiar = cells.take(rest[:, 0] > 0.5)
        mixture = fit_mixture(familiar.points, familiar.marker_fit, self.types, recipe)[0] if len(familiar) else fitted
        memberships = new + rest * mixture.probabilities(cells.points)
        every_type = replace(self.types, sizes=namer.expected.sizes)
        return fit_mixture(cells.points, cells.marker_fit, every_type, recipe, known=memberships)

    def _shares(self, memberships: Tensor) -> Tensor:
        return (memberships.sum(0) + PRIOR_CELLS * self.log_shares.softmax(0)) / (len(memberships) + PRIOR_CELLS)


@dataclass(frozen=True, eq=False)
class Aligned:
    """The batches of one query, with the cells that were read to align them."""

    batches: list[Batch]
    positions: Integers
    cells: Cells

    @classmethod
    def of(
        cls,
        query: Query,
        encode: Callable[[Rows], Cells],
        aligner: BatchAligner,
        runtime: Runtime,
        known: tuple[Integers, Cells] | None = None,
    ) -> Self:
        """Read a bounded sample, and align each batch on its own. Cells that are `known` stay first."""
        batches = query.batches
        sample = runtime.thin(batches, MAX_CELLS)
        positions, parts = (sample[:0], []) if known is None else (known[0], [known[1]])
        others = np.setdiff1d(sample, positions)
        parts += [encode(query.rows(chunk)) for chunk in runtime.track(chunks(query, others), "Aligning")]
        read = cls([], np.concatenate([positions, others]), Cells.join(parts))
        by_batch = (read.cells_at(sample[rows], runtime) for rows in rows_by_batch(batches[sample], 0))
        return replace(read, batches=[*map(aligner.align, by_batch)])

    def cells_at(self, positions: Integers, runtime: Runtime) -> Cells:
        """Select cells that were read, by their positions in the query."""
        return self.cells.take(runtime.index(self._index.get_indexer(positions)))

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.positions)


def rows_by_batch(batches: Integers, n_batches: int) -> list[Integers]:
    """List the rows of each batch."""
    return np.split(np.argsort(batches, kind="stable"), np.cumsum(np.bincount(batches, minlength=n_batches))[:-1])


def informative_by_batch(cells: Cells, batches: Integers, runtime: Runtime) -> NDArray[np.bool_]:
    """Tell which cells may shape a fit, by the standard of their own batch."""
    informative = np.zeros(len(cells), dtype=bool)
    for rows in rows_by_batch(batches, 0):
        informative[rows] = cells.take(runtime.index(rows)).informative.cpu().numpy()
    return informative

"""Choose the query cells that a model is trained on, and align them with the reference."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from .._align import Alignment, CountEvidence, Mixture, ShiftEstimator, fit_mixture, shift_cells, smoothed
from .._embed import Cells, without_batches
from .._graph import Neighbors, Targets, most_neighbors
from .._match import Integers
from .._read import Rows, chunks
from .._runtime import Runtime
from ._problem import Problem
from ._spaces import Space

POOLED_PEAKS = 2500
"""A cell gets enough neighbours to have about this many open peaks among them..."""

MIN_NEIGHBORS = 10
"""...but at least this many, and at most the recipe's `n_neighbors`."""

CANDIDATES = 4
"""Cells of rare types are sought among this many times as many cells as there are landmarks..."""

RARE_TYPE_CELLS = 100
"""...until each type has this many."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Query cells, linked to each other and aligned with the reference."""

    positions: Integers
    cells: Cells
    alignment: Alignment
    soft_labels: Tensor
    targets: Targets
    neighbors: Neighbors

    @property
    def edges(self) -> csr_array:
        """The graph of the landmarks."""
        return self.targets.accept(self.neighbors, itself=False)


def choose_landmarks(
    problem: Problem, space: Space, positions: Integers, rows: Rows, runtime: Runtime
) -> tuple[Landmarks, ShiftEstimator, Tensor]:
    """Start from a uniform draw, remove the shifts of batches and add rare cells. Also return those shifts."""
    query, recipe = problem.query, problem.recipe
    encode = space.encoder.of(query, runtime)
    k = min(recipe.n_neighbors, most_neighbors(len(positions)))
    if space.noise is not None:
        k = min(max(int(POOLED_PEAKS / max(np.median(np.diff(rows.counts.indptr)), 1)), MIN_NEIGHBORS), k)

    def align(positions: Integers, cells: Cells, batches: Integers | None = None) -> Landmarks:
        usable = cells.depth > 0
        positions = positions[usable.cpu().numpy()]
        groups = None if batches is None else runtime.index(batches[positions])
        return _align(positions, cells.take(usable), groups, k, problem, space, runtime)

    drawn = encode(rows)
    if not drawn.depth.any():
        raise ValueError("The query has no counts in the features that it shares with the reference.")
    landmarks = align(positions, drawn, query.side.batches)

    for_shift, batches = shift_cells(query.n_cells, query.side.batches, runtime)
    limit = recipe.max_query_cells and CANDIDATES * recipe.max_query_cells
    others = np.setdiff1d(np.union1d(runtime.draw(query.n_cells, limit), for_shift), positions)
    parts = [encode(query.rows(chunk)) for chunk in runtime.track(chunks(query, others), "Seeking rare cells")]
    positions, cells = np.concatenate([positions, others]), Cells.join([drawn, *parts])
    order = np.argsort(positions)
    sample = cells.take(runtime.index(order[np.searchsorted(positions[order], for_shift)]))

    is_batched = bool(batches.any())
    points = without_batches(
        landmarks.cells.points, landmarks.soft_labels, batches[landmarks.positions] if is_batched else None
    )
    estimator = ShiftEstimator.fit(points, landmarks.soft_labels, None if is_batched else sample)
    if not is_batched and not len(others):
        return landmarks, estimator, torch.zeros_like(points[:1])

    shifts = estimator(sample, batches[for_shift], batches.max() + 1)
    cells = cells.shifted(shifts[runtime.index(batches[positions])])
    guesses = (landmarks.alignment.evidence(cells) + landmarks.alignment.mixture.log_shares).argmax(1).cpu().numpy()
    first, rest = guesses[: len(drawn)], guesses[len(drawn) :]
    wanted = runtime.turns(rest) < RARE_TYPE_CELLS - np.bincount(first, minlength=problem.n_types)[rest]
    chosen = np.concatenate([np.arange(len(drawn)), len(drawn) + np.flatnonzero(wanted)])
    if is_batched or wanted.any():
        chosen = chosen[np.argsort(positions[chosen])]
        landmarks = align(positions[chosen], cells.take(runtime.index(chosen)))
    return landmarks, estimator, shifts


def _align(
    positions: Integers, cells: Cells, batches: Tensor | None, k: int, problem: Problem, space: Space, runtime: Runtime
) -> Landmarks:
    if space.noise is None or cells.own is None:
        mixture, soft_labels = fit_mixture(cells.shared, space.expected, problem.recipe, batches)
        alignment = Alignment(mixture, None, _extent(cells.shared, mixture))
        return Landmarks(
            positions, cells, alignment, soft_labels, *Targets.among_themselves(alignment.position(cells), k)
        )

    # Shallow cells have few mutual neighbours, and yet need the most.
    targets, neighbors = Targets.among_themselves(cells.own, k, mutual=False)
    points = smoothed(cells, runtime.graph(targets.accept(neighbors, itself=False)))
    mixture, soft_labels = fit_mixture(points, space.expected, problem.recipe, batches)
    counts = CountEvidence.fit(cells, soft_labels, space.expected, space.noise, problem.recipe)
    alignment = Alignment(mixture, counts, _extent(points, mixture))
    return Landmarks(positions, cells, alignment, soft_labels, targets, neighbors)


def _extent(points: Tensor, mixture: Mixture) -> float:
    return max(float((points - mixture.centres.mean(0)).square().sum(1).mean().sqrt()), 1e-12)

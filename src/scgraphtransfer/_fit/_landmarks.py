"""Choose the query cells that a model is trained on, and align them with the reference."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

from .._align import (
    Aligned,
    Alignment,
    BatchAligner,
    CountEvidence,
    Mixture,
    Namer,
    fit_studies,
    informative_by_batch,
    position,
    smoothed,
)
from .._embed import Cells
from .._graph import Neighbors, Targets, most_neighbors
from .._markers import marker_prior
from .._match import Integers
from .._read import Rows
from .._runtime import Runtime
from ._problem import Problem
from ._spaces import Space

POOLED_PEAKS = 2500
"""A cell gets enough neighbours to have about this many open peaks among them..."""

MIN_NEIGHBORS = 10
"""...but at least this many, and at most the recipe's `n_neighbors`."""

RARE_TYPE_CELLS = 100
"""Cells of rare types are added to the landmarks, from those that were aligned, until each type has this many."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Query cells, linked to each other and aligned with the reference."""

    positions: Integers
    cells: Cells
    marker_fit: Tensor
    """Averaged over each cell's neighbours."""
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
) -> tuple[Landmarks, BatchAligner, Aligned]:
    """Start from a uniform draw, remove the batches and add rare cells."""
    query, recipe, batches = problem.query, problem.recipe, problem.query.batches
    encode = space.encoder.of(query, runtime)
    drawn = encode(rows)
    if not drawn.depth.any():
        raise ValueError("The query has no counts in the features that it shares with the reference.")
    usable = informative_by_batch(drawn, batches[positions], runtime)
    k = min(recipe.n_neighbors, most_neighbors(int(usable.sum())))
    if space.noise is not None:
        k = min(max(int(POOLED_PEAKS / max(np.median(np.diff(rows.counts.indptr)[usable]), 1)), MIN_NEIGHBORS), k)
    landmarks = _align(positions[usable], drawn.take(runtime.index(np.flatnonzero(usable))), k, problem, space, runtime)
    namer = None if problem.compares_expression else Namer(space.expected, recipe, k)
    marker_weight = 0.0 if namer else recipe.marker_weight
    aligner = BatchAligner.fit(
        landmarks.cells, landmarks.soft_labels, landmarks.alignment.mixture, space.expected.sizes, marker_weight
    )
    aligner = replace(aligner, namer=namer)
    aligned = Aligned.of(query, encode, aligner, runtime, known=(positions, drawn))
    shifted = any(batch.is_shifted for batch in aligned.batches)
    if len(aligned.positions) == len(positions) and not shifted:
        return landmarks, aligner, aligned

    cells = aligner.remove(aligned.cells, batches[aligned.positions], aligned.batches, runtime)
    kept = np.flatnonzero(informative_by_batch(cells, batches[aligned.positions], runtime))
    scores = landmarks.alignment.evidence(cells) + landmarks.alignment.mixture.log_shares
    guesses = (scores + marker_prior(cells.marker_fit, recipe.marker_weight)).argmax(1).cpu().numpy()
    first, rest = kept[kept < len(drawn)], kept[kept >= len(drawn)]
    lacking = RARE_TYPE_CELLS - np.bincount(guesses[first], minlength=problem.n_types)
    chosen = np.concatenate([first, rest[runtime.turns(guesses[rest]) < lacking[guesses[rest]]]])
    if len(chosen) > len(first) or shifted:
        landmarks = _align(aligned.positions[chosen], cells.take(runtime.index(chosen)), k, problem, space, runtime)
    return landmarks, aligner, aligned


def _align(positions: Integers, cells: Cells, k: int, problem: Problem, space: Space, runtime: Runtime) -> Landmarks:
    middle = space.expected.centres.mean(0)
    if space.noise is None or cells.own is None:
        targets, neighbors = Targets.among_themselves(position(cells, middle), k)
        marker_fit = neighbors.mean(cells.marker_fit)
        mixture, soft_labels = fit_studies(cells.shared, marker_fit, space.expected, problem.recipe)
        alignment = Alignment(mixture, None, _extent(cells.shared, mixture), middle)
        return Landmarks(positions, cells, marker_fit, alignment, soft_labels, targets, neighbors)

    # Shallow cells have few mutual neighbours, and yet need the most.
    targets, neighbors = Targets.among_themselves(cells.own, k, mutual=False)
    points = smoothed(cells, runtime.graph(targets.accept(neighbors, itself=False)))
    mixture, soft_labels = Namer(space.expected, problem.recipe, k).mixture(points)
    counts = CountEvidence.fit(cells, soft_labels, space.expected, space.noise, problem.recipe)
    alignment = Alignment(mixture, counts, _extent(points, mixture), middle)
    return Landmarks(positions, cells, cells.marker_fit, alignment, soft_labels, targets, neighbors)


def _extent(points: Tensor, mixture: Mixture) -> float:
    return max(float((points - mixture.centres.mean(0)).square().sum(1).mean().sqrt()), 1e-12)

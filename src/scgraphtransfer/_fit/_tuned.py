"""The tuned recipe: align by a mixture of the reference's types, then train on the graph of both sides."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from .._align import second_round, within_covariance
from .._assess import ReconstructedLinks, Yardstick, peak_weights
from .._graph import HybridGraph, Targets, mutual_edges, nearest
from .._linalg import softmax, unit_rows
from .._match import Peaks
from .._model import Branch, Head
from .._read import Query, chunks
from .._runtime import Runtime
from .._train import LAYERS, TRAINERS
from ._landmarks import choose_landmarks
from ._placement import Placement
from ._problem import Fitted, Problem
from ._reference import Sample
from ._spaces import Space, accessibility_space, expression_space

LINKED_REFERENCE_CELLS = 500
"""Reference cells from which HyGAnno's density and weight are estimated."""

PLACING_NEIGHBORS = 3
"""A reference cell has no peaks, and so takes that part of its embedding from this many query cells."""


def fit_tuned(problem: Problem, runtime: Runtime) -> Fitted:
    """Train a branch on bounded samples of both sides."""
    recipe, query = problem.recipe, problem.query
    sample = Sample.draw(
        problem.reference, problem.labels, problem.n_types, problem.links.reference, recipe.max_reference_cells, runtime
    )
    drawn = runtime.draw(query.n_cells, recipe.max_query_cells)
    rows = query.rows(drawn)
    space = (expression_space if problem.compares_expression else accessibility_space)(problem, sample, rows, runtime)
    landmarks, shift, shifts = choose_landmarks(problem, space, drawn, rows, runtime)

    alignment, edges = landmarks.alignment, landmarks.edges
    graph = runtime.graph(edges)
    described = alignment.describe(landmarks.cells, graph)
    labels, centres = runtime.index(space.reference.labels), alignment.mixture.centres
    variance = within_covariance(described.points, landmarks.soft_labels, centres).trace()
    place = Placement.fit(space.reference_points, labels, sample.batches, centres, variance)
    placed = place(space.reference_points, labels, sample.batches)

    nodes = runtime.index(runtime.thin(space.reference.labels, recipe.max_reference_nodes))
    features = alignment.gene_features(placed[nodes])
    directions = unit_rows(described.gene_features)
    anchor_targets = Targets.facing(unit_rows(features), directions, recipe.n_anchor_neighbors)
    anchors = anchor_targets.accept(anchor_targets.find(directions), itself=True)
    if problem.compares_expression:
        reference_position, soft_labels = (features, graph.mean(landmarks.soft_labels))
    else:  # The reference has a better view of itself than the shared one, and the query's labels are smooth already.
        own = space.reference.points[nodes]
        reference_position, soft_labels = unit_rows(own - own.mean(0)), landmarks.soft_labels
    hybrid = HybridGraph(
        labels=labels[nodes],
        n_types=problem.n_types,
        reference_edges=mutual_edges(reference_position, recipe.n_neighbors),
        query_edges=edges,
        anchors=anchors,
        reference_features=features,
        query_features=described.gene_features,
        peak_features=described.peak_features,
        soft_labels=soft_labels,
        evidence=described.evidence,
    )
    trained = TRAINERS[problem.method](hybrid, LAYERS[problem.network](recipe), runtime)

    cells, encoder, weights = landmarks.cells, space.encoder, None
    if not problem.compares_expression:
        counts = (
            rows.counts if np.array_equal(drawn, landmarks.positions) else query.side.counts.rows(landmarks.positions)
        )
        first_round = softmax(trained.query_logits + recipe.evidence_weight * described.evidence)
        projection, scores = second_round(counts, query.side.features, first_round, runtime)
        cells, encoder = replace(cells, peak_scores=scores), replace(encoder, second_round=projection)
        weights = peak_weights(counts, first_round, runtime) if query.has_peaks else None
    linked = runtime.index(runtime.thin(hybrid.labels.cpu().numpy(), LINKED_REFERENCE_CELLS))
    branch = Branch(
        name=problem.name,
        modality=problem.modality,
        recipe=recipe,
        network=problem.network,
        encoder=encoder,
        shift=shift,
        alignment=alignment,
        yardstick=Yardstick.fit(alignment.mixture, space.expected, recipe.expected_slope, len(nodes) / len(cells)),
        landmarks=cells,
        landmark_edges=edges,
        neighbors=landmarks.targets,
        anchors=anchor_targets,
        anchor_labels=hybrid.labels,
        reference_sizes=runtime.index(problem.sizes),
        classifier=trained.classifier,
        reconstructed=ReconstructedLinks.rescaled(trained.reference_logits[linked], hybrid.labels[linked]),
        peaks=query.side.features if isinstance(query.side.features, Peaks) else None,
        peak_weights=weights,
    )

    def embed_reference() -> np.ndarray:
        points = _place_all(problem, space, sample, place, placed, runtime)
        own = landmarks.cells.own
        if own is not None:
            own = own[nearest(points, described.points, PLACING_NEIGHBORS).indices].mean(1)
        return branch.embedding(points, own).cpu().numpy()

    prediction = branch.assess(cells, described, anchors, trained.query_logits, runtime)
    head = Head(landmarks.positions, prediction, shifts, landmarks.neighbors)
    return Fitted(branch, head, embed_reference, trained.history)


def _place_all(
    problem: Problem, space: Space, sample: Sample, place: Placement, placed: Tensor, runtime: Runtime
) -> Tensor:
    """Add the reference cells that fitting did not see."""
    side = problem.reference
    points = placed.new_empty(len(problem.labels), placed.shape[1])
    points[runtime.index(sample.cells)] = placed
    if len(others := np.setdiff1d(np.arange(len(points)), sample.cells)):
        project = space.reference_projection.of(side.features, runtime)
        for cells in runtime.track(chunks(Query(side), others), "Embedding the reference"):
            batches = None if side.batches is None else side.batches[cells]
            points[runtime.index(cells)] = place(
                project(side.counts.rows(cells))[0], runtime.index(problem.labels[cells]), batches
            )
    return points

"""The tuned recipe: align by a mixture of the reference's types, then train on the graph of both sides."""

from dataclasses import replace
from functools import partial

import numpy as np
from torch import Tensor

from .._align import authority, second_round, small_type_costs, within_covariance
from .._assess import Comparison, Groups, Profiles, ReconstructedLinks, Yardstick, cell_total, divide
from .._embed import Moments, informative, marker_genes, root_shares, shares
from .._graph import HybridGraph, Targets, mutual_edges, nearest
from .._linalg import content_order, softmax, unit_rows
from .._markers import marker_prior
from .._match import merging
from .._model import Branch
from .._read import Query, Rows, chunks
from .._runtime import Runtime
from .._train import LAYERS, TRAINERS
from ._check import checked_reference
from ._landmarks import Landmarks, choose_landmarks
from ._placement import Placement
from ._problem import Fitted, Problem
from ._profiles import cells_from_profiles, holds_profiles
from ._reference import Embedded, Sample
from ._spaces import Space, accessibility_space, expression_space

LINKED_REFERENCE_CELLS = 500
"""Reference cells from which HyGAnno's density and weight are estimated."""

TYPICAL_GENES = 1500
"""Where the query has no genes to go by, a profile is compared with cells that detect this many."""

PLACING_NEIGHBORS = 3
"""A reference cell has no peaks, and so takes that part of its embedding from this many query cells."""


def fit_tuned(problem: Problem, runtime: Runtime) -> Fitted:
    """Train a branch on bounded samples of both sides."""
    recipe, query = problem.recipe, problem.query
    drawn = runtime.draw(query.n_cells, recipe.max_query_cells)
    rows = query.rows(drawn)
    order = content_order(rows.counts)
    drawn, rows = drawn[order], rows.take(order)
    sample, embedded, notes = _reference(problem, rows, runtime)
    build_space = expression_space if problem.compares_expression else accessibility_space
    space = build_space(problem, sample, embedded, rows, runtime)
    landmarks, aligner, aligned = choose_landmarks(problem, space, drawn, rows, runtime)

    alignment, edges = landmarks.alignment, landmarks.edges
    graph = runtime.graph(edges)
    described = alignment.describe(landmarks.cells, graph)
    labels, centres = runtime.index(space.reference.labels), alignment.mixture.centres
    variance = within_covariance(described.points, landmarks.soft_labels, centres).trace()
    place = Placement.fit(space.reference_points, labels, sample.batches, centres, variance)
    composition = landmarks.soft_labels.mean(0)
    trust = authority(described.points, landmarks.soft_labels, space.expected) if problem.compares_expression else 1.0
    place = place.partly(trust, composition)
    placed = place(space.reference_points, labels, sample.batches)

    nodes = runtime.index(runtime.thin(space.reference.labels, recipe.max_reference_nodes))
    features = alignment.gene_features(placed[nodes])
    directions = unit_rows(described.gene_features)
    anchor_targets = Targets.facing(unit_rows(features), directions, recipe.n_anchor_neighbors)
    anchors = anchor_targets.accept(anchor_targets.find(directions), itself=True)
    if problem.compares_expression:
        reference_position = features
    else:  # The reference has a better view of itself than the shared one.
        own = space.reference.points[nodes]
        reference_position = unit_rows(own - own.mean(0))
    # The network learns a query cell's label as far as the markers agree with the alignment, and settles the rest.
    agreement = marker_prior(landmarks.marker_fit, recipe.marker_weight).exp()
    hybrid = HybridGraph(
        labels=labels[nodes],
        n_types=problem.n_types,
        reference_edges=mutual_edges(reference_position, recipe.n_neighbors),
        query_edges=edges,
        anchors=anchors,
        reference_features=features,
        query_features=described.gene_features,
        peak_features=described.peak_features,
        soft_labels=trust * agreement * landmarks.soft_labels,
        evidence=described.evidence - small_type_costs(landmarks.soft_labels, recipe),
    )
    trained = TRAINERS[problem.method](hybrid, LAYERS[problem.network](recipe), runtime)

    cells, encoder = landmarks.cells, space.encoder
    landmark_rows = rows if np.array_equal(drawn, landmarks.positions) else query.rows(landmarks.positions)
    if not problem.compares_expression:
        first_round = softmax(trained.query_logits + recipe.evidence_weight * described.evidence)
        projection, scores = second_round(landmark_rows.counts, query.side.features, first_round, runtime)
        cells, encoder = replace(cells, peak_scores=scores), replace(encoder, second_round=projection)
        # The other cells that were read have no such scores, and so are read again.
        scored = replace(aligned.cells_at(landmarks.positions, runtime), peak_scores=scores)
        aligned = replace(aligned, positions=landmarks.positions, cells=scored)
    linked = runtime.index(runtime.thin(hybrid.labels.cpu().numpy(), LINKED_REFERENCE_CELLS))
    branch = Branch(
        name=problem.name,
        modality=problem.modality,
        recipe=recipe,
        network=problem.network,
        encoder=encoder,
        aligner=aligner,
        alignment=alignment,
        yardstick=Yardstick.fit(alignment.mixture, space.expected, recipe.expected_slope, len(nodes) / len(cells)),
        landmarks=cells,
        landmark_edges=edges,
        neighbors=landmarks.targets,
        anchors=anchor_targets,
        anchor_labels=hybrid.labels,
        reference_sizes=runtime.index(problem.sizes),
        composition=composition,
        authority=trust,
        classifier=trained.classifier,
        reconstructed=ReconstructedLinks.rescaled(trained.reference_logits[linked], hybrid.labels[linked]),
        profiles=_profiles(problem, sample, space, landmarks, landmark_rows),
    )

    def embed_reference() -> np.ndarray:
        points = _place_all(problem, space, sample, place, placed, runtime)
        own = landmarks.cells.own
        if own is not None:
            own = own[nearest(points, described.points, PLACING_NEIGHBORS).indices].mean(1)
        return branch.embedding(points, own).cpu().numpy()

    return Fitted(branch, aligned, embed_reference, trained.history, notes)


def _reference(problem: Problem, query: Rows, runtime: Runtime) -> tuple[Sample, Embedded, list[str]]:
    """Draw, check and embed the cells that stand for the reference. Also say what was done to it."""
    recipe, links, notes = problem.recipe, problem.links, []
    sample = Sample.draw(
        problem.reference, problem.labels, problem.n_types, links.reference, recipe.max_reference_cells, runtime
    )
    values, n_features = None, np.array([TYPICAL_GENES])
    if problem.compares_expression:
        values = root_shares(query.counts @ links.query)
        n_features = np.diff(values.indptr)
        usable = informative(runtime.tensor(n_features)).cpu().numpy()
        if not usable.any():
            raise ValueError("The query has no counts in the features that it shares with the reference.")
        values, n_features = values if usable.all() else values[usable], n_features[usable]
    if holds_profiles(sample, n_features):
        sample = cells_from_profiles(sample, n_features, runtime.seed)
        recipe = recipe.replace(
            clean_labels=False
        )  # A drawn cell that strays says nothing against its profile's label.
        notes.append("it has few and deep rows for each type, so cells were drawn from them as from pooled profiles")
    sample, embedded, changes = checked_reference(sample, problem.classes, values, recipe, runtime)
    return sample, embedded, notes + changes


def _profiles(problem: Problem, sample: Sample, space: Space, landmarks: Landmarks, rows: Rows) -> Profiles:
    """Describe the reference's types by their genes, and note how well the landmarks, with these `rows`, fit them."""
    labels, genes, links = space.reference.labels, space.reference.features, problem.links.query
    total, describe = cell_total(len(problem.names)), partial(Moments.of, labels=labels, n_types=problem.n_types)
    values = total * shares(sample.counts)
    if len(genes) > problem.recipe.n_genes:
        genes = marker_genes(describe(values, batches=sample.batches), links.sum(0) > 0, problem.recipe.n_genes)
    values, points = values[:, genes], space.reference.points.cpu().numpy()
    moments = describe(values, batches=sample.batches)
    is_activity = not (problem.compares_expression or (sample.has_peaks and problem.query.has_peaks))
    inputs, names = total * links[:, genes], problem.names[genes]
    profiles = Profiles.of(values, moments, labels, points, inputs, names, is_activity=is_activity)

    types, shared = landmarks.neighbors.mean(landmarks.soft_labels).argmax(1).cpu().numpy(), space.encoder.shared
    numbers = divide(landmarks.alignment.position(landmarks.cells).cpu().numpy(), types)
    groups = Groups.of(numbers, types, profiles.reader(shared, shared.features)(rows))
    return replace(profiles, precedent=Comparison(profiles, groups).precedent())


def _place_all(
    problem: Problem, space: Space, sample: Sample, place: Placement, placed: Tensor, runtime: Runtime
) -> Tensor:
    """Add the reference cells that fitting did not see."""
    side = problem.reference
    # A profile lies in the middle of the cells that were drawn from it.
    members = merging(sample.cells, len(problem.labels)).T.tocsr()
    points = runtime.sparse(shares(members)) @ placed
    labels = np.where(np.isin(problem.labels, sample.labels), problem.labels, -1)
    if len(others := np.setdiff1d(np.arange(len(points)), sample.cells)):
        project = space.reference_projection.of(side.features, runtime)
        for cells in runtime.track(chunks(Query(side), others), "Embedding the reference"):
            batches = None if side.batches is None else side.batches[cells]
            points[runtime.index(cells)] = place(
                project(side.counts.rows(cells))[0], runtime.index(labels[cells]), batches
            )
    return points

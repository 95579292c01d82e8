"""The two ways in which the tuned recipe brings a reference and a query into one space."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from .._align import ActivitySpace, Expectation, within_covariance
from .._embed import (
    LIBRARY_SIZE,
    Cells,
    Encoder,
    Moments,
    Projection,
    Values,
    binarise,
    effective_counts,
    log_shares,
    root_shares,
    shares,
    spectral_loadings,
    without_batches,
)
from .._linalg import group_means, one_hot, row_sums, unit_rows
from .._markers import Markers
from .._match import Genes, Integers, Peaks, merging
from .._read import Rows
from .._runtime import Runtime
from ._problem import Problem
from ._reference import Embedded, Sample

EMBEDDING_VARIANCE = 0.25
"""That of a user's embedding of accessibility, beside the spectral one's. Alone, an LSI labels worse."""


@dataclass(frozen=True, eq=False)
class Space:
    """Shared coordinates, and the reference in them."""

    encoder: Encoder
    expected: Expectation
    noise: Tensor | None
    """For accessibility, the covariance of a cell with a single count."""
    reference: Embedded
    reference_projection: Projection
    reference_points: Tensor
    """The sample in the shared coordinates, up to a shift and a factor."""


def expression_space(problem: Problem, sample: Sample, reference: Embedded, rows: Rows, runtime: Runtime) -> Space:
    """Compare genes with genes."""
    links = problem.links

    def projection(features: Genes | Peaks, inputs: csr_array) -> Projection:
        origin = torch.zeros_like(reference.loadings[0])
        return _projection(features, inputs, reference.features, "root", reference.loadings, origin)

    labels = runtime.index(reference.labels)
    members = one_hot(labels, problem.n_types)
    points = without_batches(reference.points, members, sample.batches)
    centres = group_means(points, members)
    # The differences between batches stay in the covariance: a query is likely to differ in the same ways.
    expected = Expectation(centres, within_covariance(reference.points, members, centres), members.sum(0))
    values = shares(sample.counts[:, reference.features], row_sums(sample.counts))
    means, mean_logs = (
        runtime.tensor(Moments.of(each, sample.labels, problem.n_types, sample.batches).means)
        for each in (values, log_shares(values))
    )
    markers = Markers.of((LIBRARY_SIZE * means).log1p(), mean_logs, expected.sizes > 0)
    shared = projection(problem.query.side.features, links.query)
    encoder = Encoder(shared, None, _embedding_scale(rows), markers=markers)
    return Space(
        encoder, expected, None, reference, projection(problem.reference.features, links.reference), reference.points
    )


def accessibility_space(problem: Problem, sample: Sample, reference: Embedded, rows: Rows, runtime: Runtime) -> Space:
    """Compare peaks, or their gene activity, with the profiles of a reference of genes or of peaks."""
    query, links = problem.query, problem.links
    open_peaks = binarise(rows.counts)
    values = open_peaks if rows.activity is None else rows.activity

    normalised = (shares if sample.has_peaks else root_shares)(sample.counts)
    moments = Moments.of(normalised, reference.labels, problem.n_types, sample.batches)
    used = np.flatnonzero(moments.variances > 0)
    near = links.query[:, used]
    reach = row_sums(near)
    linked = np.flatnonzero(reach)
    values = values[:, linked]
    if not values.nnz:
        raise ValueError("The query has no counts in the features that it shares with the reference.")
    traits = np.zeros((len(reach), 0), np.float32) if links.traits is None else links.traits
    space = ActivitySpace.fit(moments.take(used), near[linked], values, traits[linked], runtime)

    kind: Values = "open" if rows.activity is None else "linear"
    features = (query.activity or query.side).features
    inputs = merging(np.where(reach > 0, np.cumsum(reach > 0) - 1, -1), len(linked))
    shared = Projection(features, inputs, reach, kind, space.loadings, space.origin)
    origin = torch.zeros_like(space.origin)
    reference_projection = _projection(
        problem.reference.features,
        links.reference,
        used,
        "open" if sample.has_peaks else "root",
        space.reference_loadings,
        origin,
    )
    points = runtime.sparse(normalised[:, used]) @ space.reference_loadings
    encoder = Encoder(shared, _spectral(problem, open_peaks, runtime), 1.0)
    if rows.embedding is not None:
        cells = encoder.of(query, runtime)(replace(rows, embedding=None))
        middle = runtime.tensor(np.median(rows.embedding, axis=0))  # Unlike a mean, it is exact for a constant.
        scale = _relevance(runtime.tensor(rows.embedding) - middle, cells)
        encoder = replace(encoder, embedding_scale=scale, embedding_origin=middle)
    return Space(encoder, space.expected, space.noise, reference, reference_projection, points)


def _spectral(problem: Problem, open_peaks: csr_array, runtime: Runtime) -> Projection:
    loadings = spectral_loadings(open_peaks, problem.recipe.n_components, runtime)
    return Projection.of_open_peaks(problem.query.side.features, loadings, loadings.new_zeros(loadings.shape[1]))


def _projection(
    features: Genes | Peaks, inputs: csr_array, used: Integers, values: Values, loadings: Tensor, origin: Tensor
) -> Projection:
    return Projection(features, inputs[:, used], row_sums(inputs), values, loadings, origin)


def _relevance(embedding: Tensor, cells: Cells) -> Tensor:
    """Weigh each dimension of a user's embedding by the share of it that the shared coordinates explain.

    Dimensions that follow depth, batch or noise have little, and would blur the types.
    """
    weights = effective_counts(cells.depth).sqrt()
    axes = torch.linalg.qr(weights * (cells.shared - cells.shared.mean(0))).Q
    directions = unit_rows((weights * (embedding - embedding.mean(0))).T)
    explained = ((directions @ axes).square().sum(1) - axes.shape[1] / len(axes)).clamp(min=0)
    variances = EMBEDDING_VARIANCE * explained / explained.sum().clamp(min=1e-12)
    return (variances / embedding.var(0, correction=0).clamp(min=1e-24)).sqrt()


def _embedding_scale(rows: Rows) -> float:
    return 1.0 if rows.embedding is None else max(float(rows.embedding.var(0).sum()), 1e-12) ** -0.5

"""The published recipes: the authors' features and graphs, on all cells."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from .._align import canonical_vectors
from .._assess import Prediction, ReconstructedLinks, peak_weights
from .._embed import anova_genes, log_normalise, scale, shares, singular_vectors, standardise, tf_idf, variable_genes
from .._graph import HybridGraph, filtered_anchors, mutual_edges, mutual_neighbors
from .._linalg import one_hot, row_sums, unit_rows
from .._read import Rows
from .._runtime import Runtime
from .._train import LAYERS, TRAINERS
from ._problem import Problem

LSI_COUNT = 10
"""LSI uses the peaks with more counts than this."""

FEATURE_COUNTS = (1000, 100, 10, 0)
"""HyGAnno's peak encoder gets the peaks with more counts than the first of these that leaves..."""

MIN_FEATURE_PEAKS = 5000
"""...this many."""


@dataclass(frozen=True, eq=False)
class Published:
    """The results of a published recipe, which exist only for the cells that it was trained on."""

    prediction: Prediction
    reference_embedding: NDArray[np.float32]
    cell_graph: csr_array
    peak_weights: NDArray[np.float32] | None
    history: dict[str, list[float]]


def run_published(problem: Problem, runtime: Runtime) -> Published:
    """Build the method's graph, train on it, and read the labels off the network."""
    for side in (problem.reference, problem.query.side):
        if not side.counts.are_counts or not side.counts.in_memory:
            raise ValueError(
                "The published recipe needs counts in memory, as it trains on all cells. Load both sides with "
                "`to_memory()` and keep their counts in `layers['counts']`, or use the default recipe."
            )
    reference = problem.reference.counts.rows(slice(None))
    rows = problem.query.rows(np.arange(problem.query.n_cells))
    query = (rows.counts if rows.activity is None else rows.activity) @ problem.links.query
    graph = (_scgcn_graph if problem.method == "scgcn" else _hyganno_graph)(problem, reference, query, rows, runtime)
    if not graph.anchors.nnz:
        raise ValueError("The published recipe found no anchors between the two sides. Use the default recipe.")
    trained = TRAINERS[problem.method](graph, LAYERS[problem.network](problem.recipe), runtime)

    logits = trained.query_logits
    probabilities = logits.softmax(1)
    density, weight = ReconstructedLinks(trained.reference_logits, graph.labels)(logits)
    prediction = Prediction.from_tensors(
        probabilities=probabilities,
        novelty=1 - probabilities.amax(1),
        embedding=logits,
        position=logits,
        shared=logits,
        density=density,
        weight=weight,
        anchors=runtime.sparse(graph.anchors) @ one_hot(graph.labels, problem.n_types),
        depth=runtime.tensor(row_sums(query)),
        marker_lead=logits.new_zeros(len(logits)),
    )
    weights = peak_weights(rows.counts, probabilities, runtime).cpu().numpy() if problem.query.has_peaks else None
    return Published(prediction, trained.reference_logits.cpu().numpy(), graph.query_edges, weights, trained.history)


def _scgcn_graph(problem: Problem, reference: csr_array, query: csr_array, rows: Rows, runtime: Runtime) -> HybridGraph:
    recipe, labelled = problem.recipe, problem.labels >= 0
    reference = reference @ problem.links.reference
    shared = np.unique(problem.links.query.indices)
    genes = shared[anova_genes(reference[labelled][:, shared], problem.labels[labelled], recipe.n_genes)]
    counts = reference[:, genes], query[:, genes]
    first, second = (runtime.tensor(log_normalise(side).toarray()) for side in counts)

    def anchors(first: Tensor, second: Tensor, k: int) -> csr_array:
        left, right, loadings = canonical_vectors(scale(first), scale(second), recipe.n_components, runtime)
        return filtered_anchors((unit_rows(left), unit_rows(right)), (first, second), loadings, k)

    if rows.embedding is None:
        within = anchors(second, second, recipe.n_neighbors).tolil()
        within.setdiag(0)
        query_edges = csr_array(within.maximum(within.T))
    else:
        query_edges = mutual_edges(unit_rows(runtime.tensor(rows.embedding)), recipe.n_neighbors)
    return HybridGraph(
        runtime.index(problem.labels),
        problem.n_types,
        csr_array((len(first), len(first)), dtype=np.float32),
        query_edges,
        anchors(first, second, recipe.n_anchor_neighbors).T.tocsr(),
        *(runtime.tensor(shares(side).toarray()) for side in counts),
    )


def _hyganno_graph(
    problem: Problem, reference: csr_array, query: csr_array, rows: Rows, runtime: Runtime
) -> HybridGraph:
    recipe, links = problem.recipe, problem.links
    variable = variable_genes(reference, recipe.n_genes)
    expression = scale(runtime.tensor(log_normalise(reference)[:, variable].toarray()))
    strengths, components = singular_vectors(expression - expression.mean(0), recipe.n_components, runtime)

    genes = np.intersect1d(links.reference[variable].indices, links.query.indices)
    first = runtime.tensor(log_normalise(reference @ links.reference[:, genes], row_sums(reference)).toarray())
    second = runtime.tensor(log_normalise(query)[:, genes].toarray())
    left, right, _ = canonical_vectors(scale(first), scale(second), recipe.n_components, runtime)

    peaks, totals = tf_idf(rows.counts), rows.counts.sum(0)

    def above(*cutoffs: int, at_least: int) -> csr_array:
        return peaks[:, totals > next((count for count in cutoffs if (totals > count).sum() >= at_least), 0)]

    if rows.embedding is None:
        matrix = runtime.sparse(above(LSI_COUNT, at_least=10 * recipe.n_components))
        lsi = standardise(singular_vectors(matrix, recipe.n_components, runtime)[1], 0)[:, 1:]
    else:
        lsi = runtime.tensor(rows.embedding)
    return HybridGraph(
        runtime.index(problem.labels),
        problem.n_types,
        mutual_edges(unit_rows(components * strengths), recipe.n_neighbors),
        mutual_edges(unit_rows(lsi), recipe.n_neighbors),
        mutual_neighbors(unit_rows(right), unit_rows(left), recipe.n_anchor_neighbors),
        standardise(first, 1, correction=0),
        standardise(second, 1, correction=0),
        runtime.sparse(above(*FEATURE_COUNTS, at_least=MIN_FEATURE_PEAKS)),
    )

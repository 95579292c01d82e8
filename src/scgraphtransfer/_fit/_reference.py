"""The reference as the tuned recipe uses it: a bounded sample, and its embedding."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from .._embed import Moments, Subspace, binarise, marker_genes, root_shares, spectral_loadings
from .._linalg import content_order, unit_rows
from .._match import Integers, Peaks
from .._panel import MIN_EXPECTED_CELLS
from .._read import Side
from .._recipe import Recipe
from .._runtime import Runtime


@dataclass(frozen=True, eq=False)
class Sample:
    """The labelled reference cells that fitting sees."""

    cells: Integers
    """Their positions in the reference. Cells that were drawn from one profile share its position."""
    counts: csr_array
    """Over the shared features."""
    labels: Integers
    n_types: int
    batches: Integers | None
    has_peaks: bool

    @classmethod
    def draw(
        cls, side: Side, labels: Integers, n_types: int, inputs: csr_array, limit: int | None, runtime: Runtime
    ) -> Self:
        """Read up to `limit` cells. `inputs` sums the reference's columns into the shared features."""
        labelled = np.flatnonzero(labels >= 0)
        cells = labelled[runtime.thin(labels[labelled], limit)]
        counts, has_peaks = side.counts.rows(cells), isinstance(side.features, Peaks)
        counts = (binarise(counts) if has_peaks else counts) @ inputs
        batches = None if side.batches is None else side.batches[cells]
        order = content_order(counts)
        sample = cls(cells, counts, labels[cells], n_types, batches, has_peaks)
        sample = sample.take(order[np.diff(counts.indptr)[order] > 0])
        if len(np.unique(sample.labels)) < 2:
            raise ValueError("Fewer than two of the reference's types have counts in the features that are used.")
        return sample

    def take(self, rows: Integers) -> Self:
        """Select cells."""
        batches = None if self.batches is None else self.batches[rows]
        return replace(
            self, cells=self.cells[rows], counts=self.counts[rows], labels=self.labels[rows], batches=batches
        )


@dataclass(frozen=True, eq=False)
class Embedded:
    """A sample of the reference in a few dimensions."""

    labels: Integers
    """As given, or corrected."""
    points: Tensor
    features: Integers
    """The shared features that the loadings are of."""
    loadings: Tensor


Embedder = Callable[[Integers], Embedded]
"""Embeds one sample under any labels."""


def embedder(sample: Sample, query: csr_array | None, recipe: Recipe, runtime: Runtime) -> Embedder:
    """Prepare to embed the sample. The root shares of a `query` of genes add the directions in which it varies."""
    if sample.has_peaks:
        open_peaks = binarise(sample.counts)
        loadings = spectral_loadings(open_peaks, recipe.n_components, runtime)
        points = unit_rows(runtime.sparse(open_peaks) @ loadings)

        def embed(labels: Integers) -> Embedded:
            return Embedded(labels, points, np.arange(len(loadings)), loadings)

    else:
        values = root_shares(sample.counts)
        usable = np.ones(values.shape[1], bool) if query is None else _measured(sample, query)

        def embed(labels: Integers) -> Embedded:
            moments = Moments.of(values, labels, sample.n_types, sample.batches)
            genes = marker_genes(moments, usable, recipe.n_genes)
            subspace = Subspace.fit(
                values[:, genes],
                labels,
                moments.take(genes),
                None if query is None else query[:, genes],
                recipe.n_components,
                runtime,
            )
            return Embedded(labels, subspace.reference, genes, subspace.loadings)

    return embed


def _measured(sample: Sample, query: csr_array) -> NDArray[np.bool_]:
    """Tell which genes the query's assay sees. That a few cells lack a gene is evidence of their type, not of that."""
    reference, seen = (np.ones(part.shape[0], np.float32) @ part for part in (sample.counts, query))
    return (seen > 0) | (np.minimum(reference / reference.sum() * query.nnz, query.shape[0]) < MIN_EXPECTED_CELLS)

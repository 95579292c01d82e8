"""The reference as the tuned recipe uses it: a bounded sample, embedded, with its labels checked."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from torch import Tensor

from .._align import Mixture, cleaned_labels
from .._embed import Moments, Subspace, binarise, marker_genes, root_shares, spectral_loadings
from .._linalg import one_hot, unit_rows
from .._match import Integers, Peaks
from .._read import Side
from .._recipe import Recipe
from .._runtime import Runtime

MIN_GAP = 5.0
"""Between only two types, honest confusion looks like random errors, and cleaning them would invent a difference.

So it is trusted only if it leaves the two this many standard deviations apart.
"""


@dataclass(frozen=True, eq=False)
class Sample:
    """The labelled reference cells that fitting sees."""

    cells: Integers
    """Their positions in the reference."""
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
        if (empty := np.diff(counts.indptr) == 0).any():
            cells, counts = cells[~empty], counts[~empty]
        if len(np.unique(labels[cells])) < 2:
            raise ValueError("Fewer than two of the reference's types have counts in the features that are used.")
        batches = None if side.batches is None else side.batches[cells]
        return cls(cells, counts, labels[cells], n_types, batches, has_peaks)


@dataclass(frozen=True, eq=False)
class Embedded:
    """A sample of the reference in a few dimensions."""

    labels: Integers
    """As given, or corrected."""
    points: Tensor
    features: Integers
    """The shared features that the loadings are of."""
    loadings: Tensor


def embed_reference(sample: Sample, query: csr_array | None, recipe: Recipe, runtime: Runtime) -> Embedded:
    """Embed the sample. The root shares of a `query` of genes add the directions in which it varies."""
    if sample.has_peaks:
        open_peaks = binarise(sample.counts)
        loadings = spectral_loadings(open_peaks, recipe.n_components, runtime)
        points = unit_rows(runtime.sparse(open_peaks) @ loadings)

        def embed(labels: Integers) -> Embedded:
            return Embedded(labels, points, np.arange(len(loadings)), loadings)

    else:
        values = root_shares(sample.counts)
        usable = (
            np.ones(values.shape[1], bool)
            if query is None
            else np.bincount(query.indices, minlength=values.shape[1]) > 0
        )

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

    embedded = embed(sample.labels)
    if not recipe.clean_labels:
        return embedded
    cleaned = cleaned_labels(embedded.points, runtime.index(sample.labels), sample.n_types)
    if cleaned is None:
        return embedded
    again = embed(cleaned.cpu().numpy())
    return embedded if sample.n_types == 2 and _gap(again, runtime) < MIN_GAP else again


def _gap(embedded: Embedded, runtime: Runtime) -> float:
    """Find the distance between two types, in standard deviations within them."""
    types = Mixture.of(embedded.points, one_hot(runtime.index(embedded.labels), 2))
    return float(((types.centres[0] - types.centres[1]) @ types.whitening).norm())

"""The stage that embeds each side: normalised values, chosen genes, and a few dimensions for each cell."""

from ._components import singular_vectors, spectral_loadings
from ._encoder import Cells, Encoder, informative
from ._genes import anova_genes, marker_genes, variable_genes
from ._moments import Moments, type_weights, without_batches
from ._normalise import (
    LIBRARY_SIZE,
    binarise,
    effective_counts,
    log_normalise,
    log_shares,
    root_shares,
    scale,
    shares,
    standardise,
    tf_idf,
)
from ._projection import Projection, Values
from ._subspace import Subspace

__all__ = [
    "LIBRARY_SIZE",
    "Cells",
    "Encoder",
    "Moments",
    "Projection",
    "Subspace",
    "Values",
    "anova_genes",
    "binarise",
    "effective_counts",
    "informative",
    "log_normalise",
    "log_shares",
    "marker_genes",
    "root_shares",
    "scale",
    "shares",
    "singular_vectors",
    "spectral_loadings",
    "standardise",
    "tf_idf",
    "type_weights",
    "variable_genes",
    "without_batches",
]

"""Gather the signs for and against the labels that one branch gave to a whole query."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from .._align import Batch, rows_by_batch
from .._assess import Prediction, Signs, Survey, cell_signs, gene_signs
from .._match import Integers
from .._panel import Panel
from .._read import Query, chunks
from .._runtime import Runtime
from ._branch import Branch

CHECKED_CELLS = 20_000
"""The genes of this many cells are read again to check the labels, and the markers of as many are stored..."""

CELLS_PER_GROUP = 20
"""...but more are read if the groups would get fewer than this each. The largest groups are thinned first."""


@dataclass(frozen=True, eq=False)
class Findings:
    """The signs of each cell, and the markers of some."""

    signs: Signs
    batches: list[Integers]
    """The rows of each."""
    markers: tuple[Panel, csr_array] | None
    """In the reference and in the query's cells, if the branch has profiles."""

    @classmethod
    def of(
        cls, branch: Branch, query: Query, raw: Prediction, graph: csr_array, aligned: list[Batch], runtime: Runtime
    ) -> Self:
        """Measure how well each batch of a query, with its own cell `graph`, fits the reference."""
        survey = Survey(raw, graph, rows_by_batch(query.batches, len(aligned)))
        sizes, alike = branch.reference_sizes.cpu().numpy(), branch.alignment.counts is None
        signs = cell_signs(survey, branch.yardstick, aligned, sizes, smooth=alike)
        if (profiles := branch.profiles) is None:
            return cls(signs, survey.batches, None)

        names, groups = np.unique((survey.groups + 1) * len(aligned) + query.batches, return_inverse=True)
        read = runtime.thin(groups, max(CHECKED_CELLS, CELLS_PER_GROUP * len(names)))
        read_genes = profiles.reader(branch.encoder.shared, (query.activity or query.side).features)
        values = vstack([read_genes(query.rows(cells)) for cells in chunks(query, read)], "csr")
        signs |= gene_signs(survey, profiles, read, values)

        panel, genes = profiles.panel()
        counted = np.flatnonzero(raw.depth[read])
        counted = counted[runtime.thin(survey.types[read[counted]], CHECKED_CELLS)]
        markers = panel.stored(values[:, genes][counted], read[counted], query.n_cells)
        return cls(signs, survey.batches, (panel, markers))

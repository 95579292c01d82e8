"""The cells to label, with whatever their owner computed for them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, get_args

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .._digest import digest
from .._match import Genes, Integers, Peaks, examples
from ._containers import Container
from ._kind import Kind, find_kind, is_dense, sparsified
from ._matrices import Send
from ._side import Side, read_side
from ._supplied import read_activity, read_embedding

if TYPE_CHECKING:
    from anndata import AnnData
    from dask.delayed import Delayed

CHUNK_VALUES = 20_000_000
"""A chunk holds about this many stored values..."""

CHUNK_CELLS = 20_000
"""...and at most this many cells."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Some cells of a query, in memory."""

    counts: csr_array
    activity: csr_array | None
    embedding: NDArray[np.float32] | None

    def take(self, rows: Integers) -> Rows:
        """Select cells."""
        return Rows(
            self.counts[rows], *(None if part is None else part[rows] for part in (self.activity, self.embedding))
        )


@dataclass(frozen=True, eq=False)
class Query:
    """One modality of a query. Nothing is read until its rows are asked for."""

    side: Side
    activity: Side | None = None
    embedding: NDArray[np.float32] | None = None
    is_activity: bool = False
    """Whether the genes of `side` stand for accessibility."""
    is_sparsified: bool = False
    """Whether only some of them are read for each cell."""

    @property
    def n_cells(self) -> int:
        """The number of cells."""
        return self.side.counts.shape[0]

    @property
    def batches(self) -> Integers:
        """The number of each cell's batch. Without a `batch_key`, all cells are one."""
        return np.zeros(self.n_cells, dtype=int) if self.side.batches is None else self.side.batches

    @property
    def has_peaks(self) -> bool:
        """Whether the features are peaks."""
        return isinstance(self.side.features, Peaks)

    @property
    def kind(self) -> Kind:
        """What the values are."""
        return "peaks" if self.has_peaks else "activity" if self.is_activity else "expression"

    @property
    def notes(self) -> dict[str, str]:
        """What was chosen in reading."""
        kind = {"query_kind": "gene activity"} if self.is_activity else {}
        return self.side.notes | kind | (self.activity.notes if self.activity else {})

    @property
    def fingerprint(self) -> str:
        """A digest of all that the user gave."""
        return digest(self.side.fingerprint, self.activity and self.activity.fingerprint, self.embedding, self.kind)

    def as_accessibility(self) -> Query:
        """Prepare for a reading of each feature as open or closed."""
        return replace(self, is_sparsified=self.is_activity and is_dense(self.side))

    def rows(self, cells: Integers) -> Rows:
        """Read some cells."""
        counts = self.side.counts.rows(cells)
        return Rows(
            sparsified(counts) if self.is_sparsified else counts,
            None if self.activity is None else self.activity.counts.rows(cells),
            None if self.embedding is None else self.embedding[cells],
        )

    def rows_on_worker(self, cells: Integers, send: Send) -> Delayed:
        """Return the same as a Dask task."""
        from dask import delayed

        counts = self.side.counts.rows_on_worker(cells, send)
        return delayed(Rows)(
            delayed(sparsified)(counts) if self.is_sparsified else counts,
            None if self.activity is None else self.activity.counts.rows_on_worker(cells, send),
            None if self.embedding is None else send(self.embedding[cells]),
        )

    def without_cells(self) -> Query:
        """Keep only what describes the columns, which is small enough to send to another process."""

        def emptied(side: Side) -> Side:
            return replace(side, counts=side.counts.without_cells(), batches=None)

        embedding = None if self.embedding is None else self.embedding[:0]
        return replace(
            self, side=emptied(self.side), activity=self.activity and emptied(self.activity), embedding=embedding
        )


def chunks(query: Query, cells: Integers) -> list[Integers]:
    """Split cells into chunks that each hold a bounded number of counts."""
    values_per_cell = sum(side.counts.values_per_cell for side in (query.side, query.activity) if side)
    size = int(np.clip(CHUNK_VALUES / values_per_cell, 1, CHUNK_CELLS))
    return [cells[start : start + size] for start in range(0, len(cells), size)]


def read_queries(
    container: Container,
    *,
    layer: str | None,
    gene_key: str | None,
    batch_key: str | None,
    use_rep: str | None,
    activity: AnnData | None,
    kind: Kind | None,
    likely_kind: Kind | None = None,
    prefer_genes: bool = False,
) -> list[Query]:
    """Read each modality. In a multiome, `gene_key` is of the RNA, and the other options are of the ATAC.

    Without a `kind`, the data decide, and where they cannot, the `likely_kind`. Of mixed features, the peaks are
    read unless the `kind` is another or `prefer_genes`.
    """
    if kind not in (None, *get_args(Kind)):
        raise ValueError(f"`query_kind` must be one of {', '.join(map(repr, get_args(Kind)))}, not {kind!r}.")
    *rna, last = container.modalities
    read = partial(read_side, role="query", layer=layer, batch_key=batch_key, parent=container.parent)
    queries = [Query(read(adata, gene_key=gene_key)) for adata in rna]
    side = read(last, gene_key=None if rna else gene_key, prefer_genes=kind not in (None, "peaks") or prefer_genes)
    if kind is not None and (kind == "peaks") != isinstance(side.features, Peaks):
        found = "genes" if kind == "peaks" else "peaks"
        raise ValueError(f"`query_kind` is {kind!r}, but the query's features are {found}: {examples(last.var_names)}.")
    kind = kind or find_kind(last, side, None if likely_kind == "peaks" else likely_kind)
    if rna and (queries[0].has_peaks or kind == "expression"):
        raise ValueError(
            "In a multiome, `reference_mod` must name the modality of genes, and `query_mod` that of peaks. If that "
            "holds gene activity, pass `query_kind='activity'`."
        )
    if activity is not None and isinstance(side.features, Genes):
        raise ValueError("`activity` stands in for the genes of a query of peaks, but this query holds genes.")
    supplied = None if activity is None else read_activity(last, activity)
    embedding = None if use_rep is None else read_embedding(last, use_rep)
    return [*queries, Query(side, supplied, embedding, kind == "activity")]

"""Check labels against their types' markers."""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._match import Integers, merging
from .._panel import Panel
from ._labelled import Labelled, label_codes, read_groupby

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData


def evidence(
    query: AnnData | MuData, groupby: str | None = None, *, key: str = "sgt", query_mod: str = "atac"
) -> pd.DataFrame:
    """Show how each label's marker genes stand out in the reference, and in the query's cells with that label.

    A type's markers are the 20 genes in which it most exceeds every other type of the reference. For a query of peaks,
    a gene's value is the activity of the peaks near it, and for a multiome its expression. The transfer has stored
    those values, for at most about 20,000 cells, so neither the reference nor the counts are needed.

    Parameters
    ----------
    query
        Cells labelled by :func:`transfer_labels` or :func:`predict`, with the default recipe.
    groupby
        An `.obs` column of your own groups, to judge in place of the labels. A group that is named like a type of the
        reference is judged by that type's markers, and any other by those of the type that its cells are most like.
    key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData.

    Returns
    -------
    A row for each label that has cells and each of its markers, best first, with these columns.

    `label`, `type`, `n_cells`
        The label or your group, the reference's type that it is judged by, and the number of its cells that were read.
    `gene`
        The marker. With peaks on both sides, it is a peak.
    `reference_log2fc`, `query_log2fc`
        How much higher it is than in the cells of other types. In the query, a platform's effect is removed.
    `reference_fraction`, `query_fraction`
        The share of the type's cells, and of the label's, that show it.
    `support`
        From 0 to 1, and the same in all rows of a label: how well the markers back it. Below 0.35, a label is more
        often wrong than right. It is missing for cells that were not read, such as a multiome's without RNA, and for
        gene activity if no cells of other types show what it should exceed.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> table = sgt.tl.evidence(mouse)
    >>> support = table.groupby("label")["support"].first()
    """
    result = Labelled.find(query, key, query_mod)
    return Judged(result, groupby).table()


class Judged:
    """The labels of a result, or the user's groups, beside the markers of their types."""

    def __init__(self, result: Labelled, groupby: str | None = None) -> None:
        cells, keys = result.cells, result.keys
        stored = cells.uns[keys.uns].get("markers", {})
        if keys.markers not in cells.obsm or set(stored) != {field.name for field in fields(Panel)}:
            raise KeyError(
                f"The query has no markers in `obsm[{keys.markers!r}]` and `uns[{keys.uns!r}]`. The published "
                "recipe, version 0.1.0 and its models write none, and results of different fits do not share them. "
                "Run `transfer_labels` on these cells."
            )
        self.panel, self.classes = Panel(**stored), pd.Index(cells.uns[keys.uns]["classes"])
        self.query_kind = cells.uns[keys.uns].get("params", {}).get("query_kind")
        if groupby is None:
            codes, names = label_codes(cells, keys)
        else:
            groups = read_groupby(result, groupby)
            codes, names = groups.codes.astype(np.int64), groups.categories
        used = np.unique(codes[codes >= 0])
        codes, self.names = np.where(codes >= 0, np.searchsorted(used, codes), -1), names[used]
        self.types = self.classes.astype(str).get_indexer(self.names.astype(str))
        if (self.types < 0).any():
            self.types = np.where(self.types < 0, _likeliest(result, codes, len(used)), self.types)
        self.found = self.panel.judge(csr_array(cells.obsm[keys.markers]), codes, self.types)

    def table(self) -> pd.DataFrame:
        """List each group's markers."""
        panel, found = self.panel, self.found
        markers = panel.of_types[self.types]
        groups, ranks = np.nonzero((markers >= 0) & np.append(found.measured, False)[markers])
        types, genes = self.types[groups], markers[groups, ranks]
        was_read = np.where(found.sizes > 0, 1, np.nan)[groups]
        return pd.DataFrame(
            {
                "label": self.names[groups],
                "type": self.classes[types],
                "n_cells": found.sizes[groups],
                "gene": panel.genes[genes],
                "reference_log2fc": panel.contrasts()[types, genes] / np.log(2),
                "query_log2fc": was_read * found.excess[groups, genes] / np.log(2),
                "reference_fraction": panel.detected[types, genes],
                "query_fraction": was_read * found.detected[groups, genes],
                "support": found.support[groups],
            }
        )


def _likeliest(result: Labelled, codes: Integers, n_groups: int) -> Integers:
    """Find the type with the most probability in each group."""
    return (merging(codes, n_groups).T @ np.asarray(result.cells.obsm[result.keys.probabilities])).argmax(1)

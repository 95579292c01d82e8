"""The peaks that are specific to each predicted type."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._biology import GroupSums
from ._labelled import Labelled, label_classes, label_codes, locate, read_peaks

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

PSEUDO_OPENINGS = 1.0
"""Each peak is given this many more openings, shared by depth between a label and the rest, to keep ratios finite."""


def marker_peaks(
    query: AnnData | MuData,
    *,
    n_peaks: int = 200,
    layer: str | None = None,
    key: str = "sgt",
    query_mod: str = "atac",
) -> pd.DataFrame:
    """List the peaks that the model ties most strongly to each label.

    The labels were predicted from these same peaks, and so no p-value is given: it would be far too small.

    Parameters
    ----------
    query
        Cells with peaks, labelled by :func:`transfer_labels` or :func:`predict`.
    n_peaks
        The most peaks to list for a label.
    layer
        The values that effect sizes are measured in, as for :func:`transfer_labels`.
    key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData.

    Returns
    -------
    A row for each label and marker, best first within a label. A label that no cell has gets no rows.

    `label`, `peak`
        The peak is named as in `var_names`.
    `score`
        Its entry in `varm["sgt_peak_weights"]`, which is positive for every marker. A renamed label keeps its type's.
        For a label whose cells you have changed, as by merging or splitting, the weights are measured anew.
    `log2_fold_change`
        How much more often it is open in the cells with this label than in the others, at equal depth.
    `open_in_label`, `open_in_others`
        The shares of those two groups of cells in which it is open.

    Examples
    --------
    >>> mdata = sgt.datasets.simulate_multiome(500)
    >>> sgt.tl.transfer_labels(mdata)
    >>> best = sgt.tl.marker_peaks(mdata, n_peaks=5)
    """
    if n_peaks < 1:
        raise ValueError(f"`n_peaks` must be positive, not {n_peaks}.")
    result = Labelled.find(query, key, query_mod)
    side, names, _ = read_peaks(result.modality, result.parent, layer)
    if result.keys.peak_weights not in result.modality.varm:
        raise KeyError(
            f"The query has no `varm[{result.keys.peak_weights!r}]`, which a transfer writes unless it reads the peaks "
            "from `.raw`. Label `query.raw.to_adata()` instead."
        )
    weights = label_weights(result, layer)
    labels, classes = label_codes(result.cells, result.keys)
    sums = GroupSums.of(side, labels[result.rows], len(classes))

    best = np.argsort(-weights, axis=0, kind="stable")[:n_peaks].T
    label, rank = np.nonzero((np.take_along_axis(weights.T, best, 1) > 0) & (sums.sizes > 0)[:, None])
    peak = best[label, rank]
    column = locate(result.modality.var_names[peak], names)
    inside = sums.detected[label, column]
    outside = sums.detected.sum(0)[column] - inside
    share = sums.detected.sum(1)[label] / sums.detected.sum()
    with np.errstate(divide="ignore", invalid="ignore"):  # There are no others if all cells have one label.
        effects = {
            "log2_fold_change": np.log2((inside / share + PSEUDO_OPENINGS) / (outside / (1 - share) + PSEUDO_OPENINGS)),
            "open_in_label": inside / sums.sizes[label],
            "open_in_others": outside / (sums.sizes.sum() - sums.sizes[label]),
        }
    markers = {
        "label": pd.Categorical.from_codes(label, classes).remove_unused_categories(),
        "peak": result.modality.var_names[peak],
        "score": weights[peak, label],
    }
    return pd.DataFrame(markers | effects)


def label_weights(result: Labelled, layer: str | None) -> NDArray[np.float32]:
    """Give the weights of peaks in each label of `label_codes`. Counts are read only if cells were regrouped."""
    weights, classes = stored_weights(result), label_classes(result.cells, result.keys)
    labels = label_codes(result.cells, result.keys)[0][result.rows]
    if (regrouped := (classes < 0) & np.isin(np.arange(len(classes)), labels)).any():
        side, names, _ = read_peaks(result.modality, result.parent, layer)
        measured = GroupSums.of(side, labels, len(classes)).peak_weights()[regrouped].T
        peaks = np.flatnonzero(result.modality.var_names.isin(names))
        weights[peaks[:, None], np.flatnonzero(regrouped)] = measured[locate(result.modality.var_names[peaks], names)]
    return weights


def stored_weights(result: Labelled) -> NDArray[np.float32]:
    """Give the transfer's weights for each label of `label_codes`, and zeros for one that is no class."""
    classes = label_classes(result.cells, result.keys)
    return np.asarray(result.modality.varm[result.keys.peak_weights])[:, classes] * (classes >= 0)

"""Copy-number scores against the types that the user names as normal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from .._biology import Floats, Windows, read_chunks, require
from .._match import Integers, Peaks, examples
from .._read import Side, base_content, read_sequences
from ._labelled import Labelled, is_unknown, label_codes, read_peaks

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

MIN_NORMAL_CELLS = 20
"""With fewer, their own noise would pass for copy number in every other cell."""

SCORE_WINDOWS = 5
"""A cell's score is from windows this many times as long, by default about a chromosome arm. They hold more counts,
and the peaks that tell cell types apart average out in them."""

MIN_STEP = 100_000
"""Peaks say nothing of copy number at a finer scale, and cells by windows would not fit in memory."""


def cnv_scores(
    query: AnnData | MuData,
    *,
    normal: str | Sequence[str],
    window: int = 10_000_000,
    step: int = 2_000_000,
    fasta: str | PathLike[str] | None = None,
    layer: str | None = None,
    key: str = "sgt",
    query_mod: str = "atac",
) -> None:
    """Score each cell's copy number along the autosomes, against types that are known to be normal.

    The scores come from counts in peaks, which also differ between healthy types. Use them to back up a tumour call,
    not to call copy-number changes.

    Parameters
    ----------
    query
        Cells with peaks, labelled by :func:`transfer_labels` or :func:`predict`.
    normal
        The labels of cells with no copy-number change, such as immune cells and fibroblasts. Those of their cells
        that are `unknown` do not count as normal, since a tumour's cells also get the nearest known label.
    window, step
        The length of a window, and the distance between the starts of two, in bases.
    fasta
        The genome, in the build of the peaks. With it, each cell's GC bias is removed by comparing windows of like GC
        content. It needs the extra `motifs`.
    layer
        As for :func:`transfer_labels`. Of values that are not counts, only whether a peak is open is used.
    key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData.

    Returns
    -------
    Nothing. It writes these fields beside the labels.

    `obsm["sgt_cnv"]`
        Cells by windows: log2 of the ratio to the normal cells. It is noisy for one cell, so average it over a group.
    `obs["sgt_cnv_score"]`
        The cell's mean squared relative difference from the normal cells, less the part that counting noise explains.
        Normal cells scatter around 0 at any depth. A cell with no counts has NaN here, and zeros in `obsm`.
    `uns["sgt_cnv"]`
        `windows`, a table of `chrom`, `start` and `end` with a row for each column of `obsm["sgt_cnv"]`; `normal`;
        `n_normal_cells`; `window`; `step`; and `gc_corrected`.

    Examples
    --------
    >>> mdata = sgt.datasets.simulate_multiome(500)
    >>> sgt.tl.transfer_labels(mdata)
    >>> sgt.tl.cnv_scores(mdata, normal=["Simulated 1.1", "Simulated 2.1"])
    """
    if not MIN_STEP <= step <= window:
        raise ValueError(f"`step` must be from {MIN_STEP:,} bases to `window` ({window:,}), not {step:,}.")
    if fasta is not None:
        require("motifs", "Bio")
    window, step = int(window), int(step)
    result = Labelled.find(query, key, query_mod)
    result.check_writable()
    side, names, peaks = read_peaks(result.modality, result.parent, layer)
    rows = result.rows
    types, normal_cells = _normal_cells(result, normal)

    totals = sum((counts.sum(0) for _, counts in _chunks(side, normal_cells)), np.zeros(len(peaks)))
    gc = None if fasta is None else _gc_content(fasta, peaks, totals)
    windows, arms = (
        Windows.along(peaks, totals, gc, size=times * window, step=times * step, shortest=window)
        for times in (1, SCORE_WINDOWS)
    )
    ratios = np.zeros((result.cells.n_obs, len(windows.intervals)), dtype=np.float32)
    scores = np.full(result.cells.n_obs, np.nan, dtype=np.float32)
    for cells, counts in _chunks(side, np.arange(len(rows))):
        ratios[rows[cells]], scores[rows[cells]] = windows.log_ratios(counts), arms.excess_variance(counts)

    measured = ~np.isnan(scores)
    is_normal = np.isin(np.arange(len(scores)), rows[normal_cells]) & measured
    baseline = ratios.mean(0, where=is_normal[:, None], dtype=np.float64).astype(np.float32)
    np.subtract(ratios, baseline, out=ratios, where=measured[:, None])
    scores -= np.median(scores[is_normal])
    record = {
        "windows": _window_table(windows.intervals, names),
        "normal": types.to_numpy(copy=True),
        "n_normal_cells": int(is_normal.sum()),
        "window": window,
        "step": step,
        "gc_corrected": fasta is not None,
    }
    result.write({result.keys.cnv_score: scores}, obsm={result.keys.cnv: ratios}, uns={result.keys.cnv: record})


def _normal_cells(result: Labelled, normal: str | Sequence[str]) -> tuple[pd.Index, Integers]:
    """Give the normal types, and their cells in the modality."""
    labels, classes = label_codes(result.cells, result.keys)
    named = pd.Index(list(normal) if pd.api.types.is_list_like(normal) else [normal])
    if named.empty or not named.isin(classes).all():
        raise ValueError(
            f"`normal` must name some of the labels {examples(classes, 30)}, not "
            f"{examples(named[~named.isin(classes)])}."
        )
    known = ~is_unknown(result.cells, result.keys)
    cells = np.flatnonzero((np.isin(labels, classes.get_indexer(named)) & known)[result.rows])
    if len(cells) < MIN_NORMAL_CELLS:
        raise ValueError(
            f"Only {len(cells)} cells are labelled {examples(named)} and are not `unknown`; at least "
            f"{MIN_NORMAL_CELLS} are needed. Name more types in `normal`."
        )
    return classes[classes.isin(named)], cells


def _chunks(side: Side, cells: Integers) -> Iterator[tuple[Integers, csr_array]]:
    for chunk, values in read_chunks(side, cells):
        yield chunk, values if side.counts.are_counts else values.sign()


def _gc_content(fasta: str | PathLike[str], peaks: Peaks, totals: Floats) -> Floats:
    """Give the GC share of each peak that is open in normal cells, and their mean where the bases are unknown."""
    gc, seen = np.zeros(len(peaks)), totals > 0
    strong, known = base_content(read_sequences(fasta, peaks.take(seen)))
    gc[seen] = np.where(known > 0, strong / known.clip(min=1), strong.sum() / known.sum())
    return gc


def _window_table(windows: Peaks, peak_names: pd.Index) -> pd.DataFrame:
    """Spell the chromosomes as the peaks do, and keep their order in the categories."""
    chrom = np.char.add("chr" if peak_names.str.lower().str.startswith("chr").any() else "", windows.chrom)
    return pd.DataFrame({"chrom": pd.Categorical(chrom, pd.unique(chrom)), "start": windows.start, "end": windows.end})

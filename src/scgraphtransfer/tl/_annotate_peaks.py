"""Place peaks among genes and enhancers."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._biology import MatchedPeaks, nearest_genes
from .._match import Genome, GenomeLike, Integers, Peaks, examples, overlaps, resolve_genome
from .._read import read_intervals
from ._labelled import recorded_params
from ._peak_sets import PeakSets, PeaksLike

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData


def annotate_peaks(
    query: AnnData | MuData,
    peaks: PeaksLike | None = None,
    *,
    enhancers: str | PathLike[str] | pd.DataFrame | None = None,
    genome: GenomeLike | None = None,
    coding_only: bool = True,
    layer: str | None = None,
    rng: int | np.random.Generator = 0,
    key: str = "sgt",
    query_mod: str = "atac",
) -> pd.DataFrame:
    """Give each marker peak its nearest gene, and compare its overlap with enhancers to that of random peaks.

    Parameters
    ----------
    query
        Cells with peaks, labelled by :func:`transfer_labels` or :func:`predict` unless `peaks` is given.
    peaks
        A table with the columns `label` and `peak`, or names from `var_names`, which get the label `"all"`. The
        default is the table of :func:`marker_peaks`.
    enhancers
        A BED file, or a table with the columns `chrom`, `start` and `end`, in the build of the peaks.
    genome
        As for :func:`transfer_labels`. The default is the bundled build that the transfer used or the peaks fit.
    coding_only
        Whether to leave out non-coding genes and pseudogenes.
    layer
        The values that tell how often a peak is open, as for :func:`transfer_labels`.
    rng
        The seed for the random peaks.
    key
        The `key_added` of the transfer.
    query_mod
        The query's modality in a MuData.

    Returns
    -------
    A copy of the table of peaks, with these columns added.

    `gene`, `distance`
        The gene whose transcription start is nearest, and the bases from there to the peak: negative upstream, and 0
        if the peak holds it. Both are missing on a chromosome without genes.
    `region`
        `promoter` within 2 kb of a start, otherwise `genic` in the body of any gene, otherwise `distal`.
    `in_enhancer`, `expected_in_enhancer`
        With `enhancers`: whether the peak overlaps one, and the share of its matches that do. Those are ten random
        peaks outside its label's set, of like width, distance to a start, and number of cells in which they are open.
    `enhancer_p_value`
        With `enhancers`: Fisher's one-sided test of a label's peaks against their matches, repeated on its rows.

    Examples
    --------
    >>> mdata = sgt.datasets.simulate_multiome(500)
    >>> sgt.tl.transfer_labels(mdata)
    >>> markers = sgt.tl.annotate_peaks(mdata)
    >>> regions = markers.value_counts(["label", "region"]).unstack()
    """
    intervals = None if enhancers is None else read_intervals(enhancers)
    sets = PeakSets.read(query, peaks, layer=layer, key=key, query_mod=query_mod)
    hint = recorded_params(query, key, query_mod).get("genome", sets.side.genome_hint)
    annotation = resolve_genome(genome, sets.peaks, hint)
    genes = np.flatnonzero(annotation.coding | (not coding_only))
    if not len(genes):
        raise ValueError(f"There are no coding genes in {annotation.name}. Pass `coding_only=False`.")

    placed = nearest_genes(sets.peaks.take(sets.columns), annotation, genes)
    table = sets.table.assign(**{name: column.array for name, column in placed.items()})
    if intervals is None:
        return table
    return table.assign(**_enhancer_columns(sets, intervals, annotation, genes, np.random.default_rng(rng)))


def _enhancer_columns(
    sets: PeakSets, enhancers: Peaks, genome: Genome, genes: Integers, rng: np.random.Generator
) -> dict[str, ArrayLike]:
    if not np.isin(np.unique(enhancers.chrom), sets.peaks.chrom).any():
        raise ValueError(
            f"The enhancers lie on {examples(enhancers.chrom)}, and the peaks on {examples(sets.peaks.chrom)}. Name "
            "the chromosomes alike; a 'chr' prefix does not matter."
        )
    peaks, openings, places = sets.candidates(rng)
    everywhere = np.arange(len(peaks))
    hits = np.isin(everywhere, overlaps(peaks, enhancers)[0])
    distance = nearest_genes(peaks, genome, genes)["distance"].abs()
    distance = distance.fillna(distance.max()).to_numpy(float)
    properties = np.log1p(np.column_stack([peaks.end - peaks.start, distance, openings]))

    expected, p_value = np.zeros((2, len(places)))
    labels = sets.labels
    for label in range(len(labels.categories)):
        rows = labels.codes == label
        distinct, repeats = np.unique(places[rows], return_inverse=True)
        matched = MatchedPeaks.draw(distinct, everywhere, properties, rng)
        expected[rows] = hits[matched.matches].mean(1)[repeats]
        p_value[rows] = matched.test(hits[:, None]).p_value[0]
    return {"in_enhancer": hits[places], "expected_in_enhancer": expected, "enhancer_p_value": p_value}

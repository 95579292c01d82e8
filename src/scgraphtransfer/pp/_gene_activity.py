"""Gene activity from peaks or from fragments."""

from __future__ import annotations

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_array, csr_matrix, vstack

from .._logging import logger, warn
from .._match import UPSTREAM, Genome, Integers, Peaks, examples, find_build, overlaps, resolve_genome
from .._read import (
    KIND_KEY,
    find_query,
    match_barcodes,
    read_features,
    read_fragments,
    read_genome_hint,
    read_header,
    read_obs,
    read_side,
)

if TYPE_CHECKING:
    from mudata import MuData

    from .._match import GenomeLike

File = str | PathLike[str]


def gene_activity(
    data: AnnData | MuData,
    *,
    genome: GenomeLike | None = None,
    fragments: File | Mapping[Any, File] | None = None,
    upstream: int = UPSTREAM,
    downstream: int = 0,
    layer: str | None = None,
    batch_key: str | None = None,
    barcode_key: str | None = None,
    query_mod: str = "atac",
) -> AnnData:
    """Count the accessibility of each gene's body and promoter.

    A peak or a fragment counts once toward every gene that it overlaps by at least one base.
    Label transfer does not need this step, but it takes the result as `activity`, or as the query.

    Parameters
    ----------
    data
        Cells by peaks, or a MuData that holds them. With `fragments`, only the cells are needed.
    genome
        A bundled build (`"hg38"`, `"hg19"`, `"mm10"`, `"mm39"`), a GTF or GFF3 file, or a DataFrame with the columns
        `gene`, `chrom`, `start` (0-based), `end` and `strand`. By default, the build that the data's metadata or the
        header of the fragment files names, or else the one that the peaks fit.
    fragments
        A fragment file, or a file for each sample in `obs[batch_key]`. By default, peak counts are summed.
    upstream, downstream
        The bases by which genes are extended, along their own strand.
    layer
        The matrix of peak counts. By default, the first usable of `layers["counts"]`, `X` and `.raw`.
    batch_key
        The `.obs` column whose values are the keys of `fragments`.
    barcode_key
        The `.obs` column of barcodes as the fragment files spell them. By default, they are found in `obs_names`,
        also behind a prefix or before a suffix.
    query_mod
        The modality of a MuData.

    Returns
    -------
    A new AnnData of the same cells by all genes of the genome, with counts in `X`, a copy of `obs`, each gene's place
    in `var`, the build in `uns["genome"]` and `uns["sgt_kind"] = "activity"`.

    Examples
    --------
    >>> activity = sgt.pp.gene_activity(atac, fragments={"a": "a.tsv.gz", "b": "b.tsv.gz"}, batch_key="sample")
    >>> sgt.tl.transfer_labels(atac, reference, activity=activity)
    """
    if min(upstream, downstream) < 0:
        raise ValueError(f"`upstream` and `downstream` must not be negative; got {upstream} and {downstream}.")
    adata, parent = find_query(data, query_mod)

    if fragments is None:
        side = read_side(adata, role="query", layer=layer, parent=parent)
        if not isinstance(side.features, Peaks):
            raise ValueError(
                f"Gene activity needs peaks named like 'chr1:100-200', but the features are "
                f"{examples(adata.var_names)}. Pass the peak matrix, or `fragments`."
            )
        genes = _GeneRegions(resolve_genome(genome, side.features, side.genome_hint), upstream, downstream)
        counts = side.counts.times(genes.overlapped_by(side.features))
    else:
        samples = _cells_of_each_file(adata, parent, fragments, batch_key)
        names = (
            adata.obs_names if barcode_key is None else read_obs(adata, barcode_key, parent, option="barcode_key")[0]
        )
        cells = np.array([str(name) for name in names], dtype=object)
        hint = read_genome_hint(adata, parent) or find_build(" ".join(_reference_lines(list(samples))))
        genes = _GeneRegions(resolve_genome(genome, _peaks_if_any(adata), hint), upstream, downstream)
        blocks = [_count_fragments(path, cells[rows].tolist(), genes) for path, rows in samples.items()]
        counts = vstack(blocks, format="csr")[np.argsort(np.concatenate(list(samples.values())))]

    if not counts.nnz:
        raise ValueError(f"None of the counts lies on a gene of {genes.genome.name}. Check `genome`.")
    # scanpy takes sparse matrices everywhere, and sparse arrays only in its newest releases.
    uns = {"genome": genes.genome.name, KIND_KEY: "activity"}
    return AnnData(csr_matrix(counts), obs=adata.obs.copy(), var=genes.var, uns=uns)


class _GeneRegions:
    """The stretches that count toward each gene. A name that several loci carry is one gene."""

    def __init__(self, genome: Genome, upstream: int, downstream: int) -> None:
        self.genome = genome
        self.regions = genome.flanked(upstream, downstream)
        self.gene_of_region, names = pd.factorize(genome.genes.names)
        loci = {"gene_ids": genome.genes.ids, "chrom": genome.chrom, "start": genome.start, "end": genome.end}
        loci["strand"] = np.where(genome.strand > 0, "+", "-")
        first = np.unique(self.gene_of_region, return_index=True)[1]
        self.var = pd.DataFrame({key: x[first] for key, x in loci.items() if x is not None}, index=names)

    def overlapped_by(self, intervals: Peaks) -> csr_array:
        """Mark the overlaps, intervals by genes."""
        interval, region = overlaps(intervals, self.regions)
        pairs = (np.ones(len(interval), dtype=bool), (interval, self.gene_of_region[region]))
        return csr_array(pairs, shape=(len(intervals), len(self.var))).astype(np.float32)


def _cells_of_each_file(
    adata: AnnData, parent: MuData | None, fragments: File | Mapping[Any, File], batch_key: str | None
) -> dict[Path, Integers]:
    if isinstance(fragments, str | PathLike):
        return {Path(fragments).expanduser(): np.arange(adata.n_obs)}
    if not isinstance(fragments, Mapping) or batch_key is None:
        raise ValueError(
            "For several files, pass `fragments={sample: path}` and `batch_key`, the `.obs` column of those samples."
        )
    path_of = {str(sample): Path(path).expanduser() for sample, path in fragments.items()}
    samples = [str(sample) for sample in read_obs(adata, batch_key, parent, option="batch_key")[0]]
    if missing := sorted(set(samples) - set(path_of)):
        raise ValueError(
            f"`fragments` has no file for the samples {examples(missing)} of `obs[{batch_key!r}]`. "
            f"Its keys are {examples(list(path_of))}."
        )
    paths = np.array([path_of[sample] for sample in samples])
    return {path: np.flatnonzero(paths == path) for path in dict.fromkeys(paths)}


def _reference_lines(paths: list[Path]) -> list[str]:
    return [line for path in paths for line in read_header(path) if "reference_path=" in line]


def _peaks_if_any(adata: AnnData) -> Peaks | None:
    features = read_features(adata.var)[0] if adata.n_vars else None
    return features if isinstance(features, Peaks) else None


def _count_fragments(path: Path, cells: list[str], genes: _GeneRegions) -> csr_array:
    """Count every barcode of a file, since only all of them together show how the cells were renamed."""
    row_of: dict[str, int] = {}
    counts = csr_array((0, len(genes.var)), dtype=np.float32)
    for fragments, barcodes in read_fragments(path):
        codes, distinct = pd.factorize(barcodes)
        rows = np.array([row_of.setdefault(barcode, len(row_of)) for barcode in distinct], dtype=np.int32)[codes]
        hits = genes.overlapped_by(fragments).tocoo()
        counts.resize(len(row_of), len(genes.var))
        counts = counts + csr_array((hits.data, (rows[hits.row], hits.col)), shape=counts.shape)

    rows = match_barcodes(cells, list(row_of), path)
    logger.info("fragments: found %d of %d cells in %s", (rows >= 0).sum(), len(cells), path)
    if (absent := rows < 0).any():
        warn(
            f"{absent.sum():,} of {len(cells):,} cells have no fragment in {path}, such as "
            f"{examples(np.array(cells)[absent])}. If they are of other samples, pass `fragments={{sample: path}}`."
        )
    counts.resize(len(row_of) + 1, len(genes.var))  # An empty last row, for the absent cells.
    return counts[rows]

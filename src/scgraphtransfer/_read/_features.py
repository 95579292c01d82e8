"""Tell from `.var` which genes or peaks the columns are."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._match import ENSEMBL_ID, Genes, Integers, Peaks, examples, guess_species, normalise_chromosomes

MIN_PEAK_SHARE = 0.1
"""A matrix holds peaks if this share of its names are intervals. A few symbols, such as IGHV3-30-33, look like one."""

MAX_PEAK_WIDTH = 10_000
"""Nine in ten peaks are narrower than this, and far fewer genes are."""

# R writes 100000 as 1e+05, and genome browsers write it as 100,000.
_POSITION = r"(\d[\d,]{0,13}|\d(?:\.\d+)?e\+\d\d?)"
_INTERVAL = re.compile(rf"^ *(?:(\S+?)[-:_. \t]{_POSITION}[-:_. \t]{_POSITION} *|.*)$", re.MULTILINE)

_SYMBOL_COLUMNS = (
    "gene_symbols", "gene_symbol", "symbol", "symbols", "feature_name", "gene_name", "gene_names",
    "gene_short_name", "gene", "genes", "features", "name",
)  # fmt: skip
_COORDINATE_COLUMNS = (
    ("chrom", "chr", "chromosome", "seqnames", "seqname"),
    ("start", "chromstart"),
    ("end", "chromend", "stop"),
)
_PROBE = 200
"""The number of entries from which the content of a column is judged."""


def read_features(
    var: pd.DataFrame, *, prefer_genes: bool = False, gene_key: str | None = None, option: str = "gene_key"
) -> tuple[Genes | Peaks, Integers, str]:
    """Return the features to use, their positions in `var`, and where they were found.

    Of a matrix with both genes and peaks, only one kind is kept. `option` names `gene_key` in messages.
    """
    if gene_key is not None and gene_key not in var:
        raise ValueError(f"`{option}={gene_key!r}` is not a column of `.var`, which has {examples(var.columns, 20)}.")
    peaks, is_peak = parse_peaks(_text(var.index))
    types = _column(var, ("feature_types", "feature_type"))
    marked_gene, marked_peak = (
        np.zeros(len(var), dtype=bool) if types is None else types.isin([kind]).to_numpy()
        for kind in ("Gene Expression", "Peaks")
    )
    if is_peak.mean() < MIN_PEAK_SHARE:
        is_peak &= marked_peak
    # Cell Ranger's marks also tell genes from antibodies and guides.
    is_gene = ~is_peak & (marked_gene if marked_gene.any() else ~marked_peak)
    if is_peak.mean() > 0.99 and not marked_gene.any():  # The rest are malformed peak names.
        is_gene[:] = False

    if is_peak.any() and not (is_gene.any() and (prefer_genes or gene_key)):
        if gene_key is not None:
            raise ValueError(f"`{option}` was given, but the features are peaks: {examples(var.index)}.")
        return peaks.take(is_peak), np.flatnonzero(is_peak), "peaks from `var_names`"

    columns = np.flatnonzero(is_gene)
    if gene_key is not None:
        return Genes(np.array(_text(var[gene_key]))).take(columns), columns, f"genes from `var[{gene_key!r}]`"
    genes, origin = _find_genes(var.iloc[columns])
    if not marked_gene.any() and (located := _find_located_peaks(var, genes)) is not None:
        return located
    if not len(columns):
        raise ValueError(
            f"`.var` marks the features as peaks, but {examples(var.index)} are not intervals such as "
            "'chr1:100-200'. Rename them, or add the columns 'chrom', 'start' and 'end' to `.var`."
        )
    return genes, columns, f"genes from {origin}"


def parse_peaks(names: list[str]) -> tuple[Peaks, NDArray[np.bool_]]:
    """Read names as intervals, and mark the names that are one."""
    fields = np.array(_INTERVAL.findall("\n".join(names)), dtype=object)
    start, end = (np.array([float(text.replace(",", "") or 0) for text in column]) for column in fields.T[1:])
    return _intervals(fields[:, 0], start, end)


def _intervals(chrom: pd.Series, start: pd.Series, end: pd.Series) -> tuple[Peaks, NDArray[np.bool_]]:
    valid = np.asarray((start >= 0) & (end > start))
    return Peaks(normalise_chromosomes(chrom), *(np.where(valid, x, 0).astype(np.int64) for x in (start, end))), valid


def _find_genes(var: pd.DataFrame) -> tuple[Genes, str]:
    """Find symbols and Ensembl ids, in `var_names` or in columns."""
    sources = {"`var_names`": var.index} | {f"`var[{column!r}]`": var[column] for column in var}
    probes = {source: _probe(values) for source, values in sources.items()}
    with_ids = next((source for source, probe in probes.items() if _mostly(ENSEMBL_ID.match, probe)), None)

    def are_symbols(source: str) -> bool:
        probe = probes[source]
        varied = 2 * len(set(probe)) > len(probe)
        return varied and not _mostly(ENSEMBL_ID.match, probe) and guess_species(Genes(np.array(probe))) is not None

    # Human and mouse symbols are recognised anywhere. Those of other species are known only by the column's name.
    with_names = next(filter(are_symbols, sources), "`var_names`")
    unnamed = with_ids == with_names or _mostly(str.isdigit, probes[with_names])
    if unnamed and (symbols := _column(var, _SYMBOL_COLUMNS)) is not None:
        with_names = f"`var[{symbols.name!r}]`"

    names = np.array(_text(sources[with_names]), dtype=str)
    if with_ids in (None, with_names):
        return Genes(names), with_names
    return Genes(names, np.array(_text(sources[with_ids]), dtype=str)), f"{with_names} and {with_ids}"


def _find_located_peaks(var: pd.DataFrame, genes: Genes) -> tuple[Peaks, Integers, str] | None:
    """Find peaks whose positions are in columns. Genes often have such columns too, and must stay genes."""
    chrom, start, end = (_column(var, names) for names in _COORDINATE_COLUMNS)
    if chrom is not None and start is not None and end is not None:
        peaks, valid = _intervals(chrom, *(pd.to_numeric(x, errors="coerce").astype(float) for x in (start, end)))
        origin = f"`var[{[chrom.name, start.name, end.name]}]`"
    else:
        column = next((column for column in var if parse_peaks(_probe(var[column]))[1].mean() > 0.5), None)
        if column is None:
            return None
        (peaks, valid), origin = parse_peaks(_text(var[column])), f"`var[{column!r}]`"

    strand = _column(var, ("strand",))
    stranded = strand is not None and _mostly({"+", "-", "1", "-1"}.__contains__, _probe(strand))
    named = genes.ids is not None or _mostly(ENSEMBL_ID.match, _probe(genes.names)) or guess_species(genes)
    if stranded or named or not valid.any():
        return None
    peaks = peaks.take(valid)
    usual, wide = np.quantile(peaks.end - peaks.start, [0.5, 0.9])
    if wide > max(MAX_PEAK_WIDTH, usual):  # Tiles may be wider, but are all alike.
        return None
    return peaks, np.flatnonzero(valid), f"peaks from {origin}"


def _column(var: pd.DataFrame, names: tuple[str, ...]) -> pd.Series | None:
    """Return the first of `names` that is a column, in any letter case."""
    columns = {str(column).lower(): column for column in var}
    return next((var[columns[name]] for name in names if name in columns), None)


def _text(values: pd.Series | pd.Index) -> list[str]:
    return [str(value).replace("\n", " ") for value in values.tolist()]


def _probe(values: pd.Series | pd.Index) -> list[str]:
    return _text(values.take(np.arange(0, len(values), len(values) // _PROBE + 1)))


def _mostly(test: Callable[[str], object], values: list[str]) -> bool:
    return 2 * sum(bool(test(value)) for value in values) > len(values)

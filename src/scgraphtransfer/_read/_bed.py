"""Genomic intervals, from a BED file or a table."""

from os import PathLike

import numpy as np
import pandas as pd

from .._match import Peaks, examples, normalise_chromosomes
from ._text import reading

_COLUMNS = ["chrom", "start", "end"]


def read_intervals(source: str | PathLike[str] | pd.DataFrame) -> Peaks:
    """Read the first three columns of a BED file, or the columns `chrom`, `start` and `end` of a table."""
    if isinstance(source, pd.DataFrame):
        if not set(_COLUMNS) <= set(source):
            raise ValueError(
                f"A table of intervals needs the columns {examples(_COLUMNS)}, but has {examples(source.columns, 10)}."
            )
        return _checked(source[_COLUMNS], "row")
    advice = "Each line needs a chromosome, a start and an end, separated by tabs or spaces."
    with reading(source, "BED", advice) as file:
        lines = {
            number: (*fields, "", "")[:3]
            for number, fields in enumerate(map(str.split, file), start=1)
            if fields and not fields[0].startswith("#") and fields[0] not in ("track", "browser")
        }
        table = pd.DataFrame(list(lines.values()), index=list(lines), columns=_COLUMNS)
        has_titles = len(table) and "start" in table["start"].iloc[0].lower()
        return _checked(table.iloc[1:] if has_titles else table, "line")


def _checked(table: pd.DataFrame, unit: str) -> Peaks:
    # R writes 100000 as 1e+05, and quotes text.
    start, end = (pd.to_numeric(table[column], errors="coerce").astype(float) for column in ("start", "end"))
    valid = ((start >= 0) & (end >= start) & (start % 1 == 0) & (end % 1 == 0) & table["chrom"].notna()).to_numpy()
    if table.empty:
        raise ValueError("there are no intervals")
    if not valid.all():
        row = table[~valid].iloc[0]
        raise ValueError(f"{unit} {row.name} is not an interval with 0 <= start <= end: {' '.join(map(str, row))!r}")
    chrom = normalise_chromosomes(table["chrom"].astype(str).str.strip('"'))
    return Peaks(chrom, start.to_numpy(np.int64), end.to_numpy(np.int64))

"""A user's own gene table: a DataFrame, or a GTF or GFF3 file."""

from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from .._logging import warn
from ._features import Genes, Genome, examples, normalise_chromosomes

CODING_TYPES = r"protein_coding|(?:IG|TR)_[A-Z]+_gene"
"""The biotypes that count as coding, as a regular expression."""

_COLUMNS = ["gene", "chrom", "start", "end", "strand"]
_STRANDS = {"+": 1, "1": 1, "+1": 1, "1.0": 1, "-": -1, "-1": -1, "-1.0": -1}
_LINES_PER_CHUNK = 200_000


def genome_from_table(table: pd.DataFrame, name: str) -> Genome:
    """Check a table of genes. Overlapping rows of one gene, such as its transcripts, become one."""
    missing = [column for column in _COLUMNS if column not in table]
    if missing:
        raise ValueError(
            f"The `genome` table needs the columns {examples(_COLUMNS, 5)}, and lacks {examples(missing, 5)}. "
            f"It has {examples(table.columns, 10)}."
        )
    table = table.dropna(subset="gene").reset_index(drop=True)
    genes = pd.DataFrame(
        {
            "gene": table["gene"].astype(str),
            "chrom": normalise_chromosomes(table["chrom"]),
            "strand": table["strand"].astype(str).map(_STRANDS),
            "start": pd.to_numeric(table["start"], errors="coerce").astype(float),
            "end": pd.to_numeric(table["end"], errors="coerce").astype(float),
            "id": table["gene_id"].astype(object).fillna("") if "gene_id" in table else "",
            "coding": table.get("coding", True),
        }
    )
    valid = genes["strand"].notna() & (genes["start"] >= 0) & (genes["end"] > genes["start"])
    if genes.empty or not valid.all():
        found = "no gene" if genes.empty else table.loc[~valid, _COLUMNS].iloc[0].to_dict()
        raise ValueError(
            f"Each gene in `genome` needs 0 <= start < end and a strand of '+' or '-', but {name} has {found}."
        )

    locus = ["gene", "chrom", "strand"]
    genes = genes.sort_values([*locus, "start"])
    same_gene = genes.groupby(locus).ngroup()
    reach = genes["end"].groupby(same_gene).cummax().groupby(same_gene).shift()
    merged = genes.groupby((~(genes["start"] < reach)).cumsum())
    genes = merged.first().assign(end=merged["end"].max()).sort_values(["chrom", "start", "gene"])
    names, ids, chrom = (np.array(genes[column].tolist(), dtype=str) for column in ("gene", "id", "chrom"))
    start, end, strand = (genes[column].to_numpy(dtype=np.int64) for column in ("start", "end", "strand"))
    coding = genes["coding"].to_numpy(dtype=bool)
    return Genome(name, Genes(names, ids if (ids != "").any() else None), chrom, start, end, strand, coding)


def read_annotation(path: Path) -> pd.DataFrame:
    """Read the genes of a GTF or GFF3 file, as a table for `genome_from_table`."""
    lines = _read_lines(path, ["gene", "ncRNA_gene", "pseudogene"])
    from_exons = lines.empty
    if from_exons:  # UCSC's files and early Cell Ranger references have no lines for genes.
        lines = _read_lines(path, ["exon"])

    def attribute(*keys: str) -> pd.Series:
        """Take the first of `keys` that a line has, written `key "value"` (GTF) or `key=value` (GFF3)."""
        values = pd.Series(None, index=lines.index, dtype=object)
        for key in keys:
            rest = lines.loc[values.isna(), "attributes"]
            values[rest.index] = rest.str.extract(rf'(?:^|;)\s*{key}[ =]+"?([^";]*[^";\s])', expand=False).astype(
                object
            )
        return values

    table = pd.DataFrame(
        {
            "gene": attribute("gene_name", "Name", "gene", "gene_id", "ID").map(unquote, na_action="ignore"),
            "gene_id": attribute("gene_id").fillna(""),
            "chrom": lines["chrom"],
            "start": pd.to_numeric(lines["start"], errors="coerce") - 1,
            "end": pd.to_numeric(lines["end"], errors="coerce"),
            "strand": lines["strand"],
            "coding": attribute("gene_biotype", "gene_type", "biotype").astype("string").str.fullmatch(CODING_TYPES),
        }
    )
    nameless = table["gene"].isna()
    # The format allows a gene without a strand, which has no promoter to place.
    table = table[~nameless & ~table["strand"].isin([".", "?"])].fillna({"coding": True})
    if table.empty:
        raise ValueError(
            f"Found no genes in {path}. `genome` takes a GTF or GFF3 file: nine tab-separated columns, with named "
            "'gene' or 'exon' lines. Pass any other table as a DataFrame."
        )
    if nameless.any():
        warn(
            f"Left out {nameless.sum():,} lines of {path} that name no gene: {examples(lines['attributes'][nameless])}."
        )
    if from_exons:
        genes = table.groupby(["gene", "gene_id", "chrom", "strand", "coding"], as_index=False)
        table = genes.agg(start=("start", "min"), end=("end", "max"))
    return table


def _read_lines(path: Path, features: list[str]) -> pd.DataFrame:
    """Keep the lines of some feature types, in chunks: a whole annotation is gigabytes of text."""
    import bioframe

    try:
        with bioframe.read_table(path, schema="gff", comment="#", dtype=object, chunksize=_LINES_PER_CHUNK) as chunks:
            return pd.concat(chunk[chunk["feature"].isin(features)] for chunk in chunks)
    except (ValueError, EOFError) as error:
        raise ValueError(f"Cannot read {path} as GTF or GFF3 (a gzipped file must end in .gz): {error}") from error

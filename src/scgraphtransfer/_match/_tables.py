"""The bundled tables, which `scripts/build_gene_tables.py` writes."""

from importlib.resources import files

import pandas as pd


def read_bundled(name: str, *, text: list[str]) -> pd.DataFrame:
    """Read `_data/<name>.tsv.gz`, with the `text` columns as Python strings."""
    with (files("scgraphtransfer") / "_data" / f"{name}.tsv.gz").open("rb") as file:
        return pd.read_table(file, compression="gzip", dtype=dict.fromkeys(text, object), na_filter=False)

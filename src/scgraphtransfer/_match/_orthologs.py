"""Pairs of genes across species: the bundled human and mouse ones, or a user's."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.sparse import coo_array, csr_array

from ._features import Genes, Strings, examples
from ._symbols import Species, Spelling
from ._tables import read_bundled

Groups = tuple[dict[str, str], dict[str, str]]
"""For each of two species, the ortholog group of each gene's key."""


@cache
def bundled_groups(first: Species) -> Groups:
    """Group the bundled orthologs, with the genes of `first` first."""
    ours, theirs = _bundled_columns(first)
    return _connect(ours.names, theirs.names)


def user_groups(table: pd.DataFrame, ours: Spelling, theirs: Spelling) -> Groups:
    """Group a user's orthologs, taking the two columns in the order that fits the two sides."""
    first, second = max(_both_orders(table), key=lambda order: _fit(ours, order[0]) + _fit(theirs, order[1]))
    return _connect(ours.look_up(first), theirs.look_up(second))


@dataclass(frozen=True, eq=False)
class Translation:
    """Genes as those of another species."""

    names: Strings
    """The genes of the other species, in alphabetical order."""
    matrix: csr_array
    """The given genes by those; 1 for a pair of orthologs."""


def translate_genes(genes: Genes, orthologs: pd.DataFrame | None = None) -> Translation:
    """Find each gene's orthologs, in a user's table or else between human and mouse."""
    ours = Spelling(genes)
    if orthologs is not None:
        source, target = max(_both_orders(orthologs), key=lambda order: _fit(ours, order[0]))
    elif ours.species:
        source, target = _bundled_columns(ours.species)
    else:
        raise ValueError(
            f"The genes ({examples(genes.names)}) are neither human nor mouse. Pass `orthologs`, or pass "
            "`gene_key` if the names are in a `.var` column."
        )
    table = pd.DataFrame({"key": ours.look_up(source), "target": target.genes.names}).drop_duplicates()
    pairs = pd.DataFrame({"key": ours.keys, "column": range(len(genes))}).merge(table)
    if pairs.empty:
        raise ValueError(
            f"None of the genes ({examples(genes.names)}) is in `orthologs`, whose columns hold "
            f"{examples(source.genes.names)} and {examples(target.genes.names)}."
        )
    names, targets = np.unique(np.array(pairs["target"].tolist()), return_inverse=True)
    ones = np.ones(len(pairs), dtype=np.float32)
    return Translation(names, csr_array((ones, (pairs["column"], targets)), shape=(len(genes), len(names))))


def _bundled_columns(first: Species) -> tuple[Spelling, Spelling]:
    table = read_bundled("orthologs", text=["human", "mouse"])
    human, mouse = (Spelling(Genes(table[species].to_numpy().astype(str))) for species in ("human", "mouse"))
    return (human, mouse) if first == "human" else (mouse, human)


def _both_orders(table: pd.DataFrame) -> list[tuple[Spelling, Spelling]]:
    """Check a user's table, and return the columns of its complete rows in either order."""
    if not isinstance(table, pd.DataFrame) or table.shape[1] != 2:
        found = f"the columns {examples(table.columns)}" if isinstance(table, pd.DataFrame) else type(table).__name__
        raise ValueError(f"`orthologs` must be a DataFrame with two columns, one for each species; got {found}.")
    pairs = table.dropna().to_numpy(dtype=object).astype(str)
    pairs = pairs[(pairs != "").all(axis=1)]
    if not len(pairs):
        raise ValueError("`orthologs` has no row that names a gene in both columns.")
    first, second = (Spelling(Genes(names)) for names in pairs.T)
    return [(first, second), (second, first)]


def _fit(side: Spelling, column: Spelling) -> int:
    """Count a side's genes in a column. Exact names count again, as two species may differ in letter case only."""
    exact = set(side.genes.names.tolist()).intersection(column.genes.names.tolist())
    return len(set(side.keys).intersection(side.look_up(column))) + len(exact)


def _connect(first: list[str], second: list[str]) -> Groups:
    """Join pairs that share a gene into groups, each named by its alphabetically first key in `first`."""
    from scipy.sparse.csgraph import connected_components

    rows, first_keys = pd.factorize(np.array(first, dtype=object))
    columns, second_keys = pd.factorize(np.array(second, dtype=object))
    size = len(first_keys) + len(second_keys)
    links = coo_array((np.ones(len(rows)), (rows, columns + len(first_keys))), shape=(size, size))
    components = connected_components(links, directed=False)[1][rows].tolist()
    name_of = {component: key for key, component in sorted(zip(first, components, strict=True), reverse=True)}
    groups = [name_of[component] for component in components]
    return dict(zip(first, groups, strict=True)), dict(zip(second, groups, strict=True))

"""Find the genes that two sides share."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from ._features import Genes, Integers, examples
from ._symbols import Species, Spelling, fold
from ._tables import read_bundled

MIN_SHARED_GENES = 20
"""Fewer shared genes than this cannot tell cell types apart, and point to a mistake in the names."""

Groups = tuple[dict[str, str], dict[str, str]]
"""For each of two species, the ortholog group of each gene's key."""


@dataclass(frozen=True, eq=False)
class GeneMatch:
    """For each column of either side, the number of its shared gene, or -1. Duplicates share a number."""

    reference: Integers
    query: Integers
    n_genes: int
    notes: dict[str, str]


def match_genes(reference: Genes, query: Genes, orthologs: pd.DataFrame | None = None) -> GeneMatch:
    """Number the shared genes, in an order that depends on neither spelling nor column order.

    Human and mouse genes are paired by the bundled orthologs, unless `orthologs` gives other pairs.
    """
    ours, theirs = Spelling.of(reference), Spelling.of(query)
    our_species, their_species = ours.species(), theirs.species()
    if orthologs is not None:
        our_keys, their_keys = ours.keys(our_species), theirs.keys(their_species)
        groups = user_groups(orthologs, ours, our_species, theirs, their_species)
        route = "the given ortholog table"
    elif our_species and their_species and our_species != their_species:
        our_keys, their_keys = ours.keys(our_species), theirs.keys(their_species)
        groups = bundled_groups(our_species)
        route = f"bundled orthologs ({our_species} reference, {their_species} query)"
    else:
        species = our_species or their_species
        our_keys = ours.keys(species)
        their_keys = _keys_as_in(ours, theirs, species)
        groups = None
        route = f"{species} symbols and ids" if species else "name"
    if groups is not None:
        our_keys = [groups[0].get(key, "") for key in our_keys]
        their_keys = [groups[1].get(key, "") for key in their_keys]

    shared = sorted(set(our_keys).intersection(their_keys) - {""})
    if len(shared) < MIN_SHARED_GENES:
        raise ValueError(
            f"The reference and the query share only {len(shared)} genes, matched by {route}; at least "
            f"{MIN_SHARED_GENES} are needed. The reference has {examples(reference.names)} and the query has "
            f"{examples(query.names)}. If the names are in a `.var` column, pass `reference_gene_key` or `gene_key`. "
            "For species other than human and mouse, pass `orthologs`."
        )
    number = {key: i for i, key in enumerate(shared)}
    our_numbers, their_numbers = (np.array([number.get(key, -1) for key in keys]) for keys in (our_keys, their_keys))
    return GeneMatch(our_numbers, their_numbers, len(shared), {"genes": f"{len(shared):,} shared, matched by {route}"})


def _keys_as_in(known: Spelling, other: Spelling, species: Species | None) -> list[str]:
    """Key `other`, also through the ids of `known`, which tie ids to symbols where no bundled table does."""
    keys = other.keys(species)
    if known.genes.ids is None and other.genes.ids is None:
        return keys
    key_of = {gene_id: key for gene_id, key in zip(known.ids, known.keys(species), strict=True) if gene_id}
    return [key_of.get(gene_id, key) for gene_id, key in zip(other.ids, keys, strict=True)]


@cache
def bundled_groups(first: Species) -> Groups:
    """Group the bundled human and mouse orthologs, with the genes of `first` first."""
    table = read_bundled("orthologs", text=["human", "mouse"])
    second = "mouse" if first == "human" else "human"
    return _connect(fold(table[first].tolist()), fold(table[second].tolist()))


def user_groups(
    table: pd.DataFrame, ours: Spelling, our_species: Species | None, theirs: Spelling, their_species: Species | None
) -> Groups:
    """Group a user's orthologs, taking the two columns in the order that fits the two sides."""
    columns = [Spelling.of(Genes(names)) for names in ortholog_pairs(table).T]
    our_keys, their_keys = set(ours.keys(our_species)), set(theirs.keys(their_species))
    readings = [
        (_keys_as_in(ours, first, our_species), _keys_as_in(theirs, second, their_species))
        for first, second in (columns, columns[::-1])
    ]
    best = max(readings, key=lambda pairs: sum(a in our_keys and b in their_keys for a, b in zip(*pairs, strict=True)))
    return _connect(*best)


def ortholog_pairs(table: pd.DataFrame) -> np.ndarray[tuple[int, ...], np.dtype[np.str_]]:
    """Check a user's ortholog table and return its complete rows."""
    if not isinstance(table, pd.DataFrame) or table.shape[1] != 2:
        found = f"the columns {examples(table.columns)}" if isinstance(table, pd.DataFrame) else type(table).__name__
        raise ValueError(f"`orthologs` must be a DataFrame with two columns, one for each species; got {found}.")
    pairs = table.dropna().to_numpy(dtype=object).astype(str)
    pairs = pairs[(pairs != "").all(axis=1)]
    if not len(pairs):
        raise ValueError("`orthologs` has no row that names a gene in both columns.")
    return pairs


def _connect(first: list[str], second: list[str]) -> Groups:
    """Join pairs that share a gene into groups, each named by its first key in `first`."""
    from scipy.sparse.csgraph import connected_components

    rows, first_keys = pd.factorize(np.array(first, dtype=object))
    columns, second_keys = pd.factorize(np.array(second, dtype=object))
    size = len(first_keys) + len(second_keys)
    links = coo_array((np.ones(len(rows)), (rows, columns + len(first_keys))), shape=(size, size))
    components = connected_components(links, directed=False)[1][rows].tolist()
    name_of = {component: key for key, component in sorted(zip(first, components, strict=True), reverse=True)}
    groups = [name_of[component] for component in components]
    return dict(zip(first, groups, strict=True)), dict(zip(second, groups, strict=True))

"""Find the genes that two sides share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._logging import logger
from ._features import Genes, Integers, examples
from ._orthologs import Groups, bundled_groups, user_groups
from ._symbols import Spelling

MIN_SHARED_GENES = 20
"""Fewer shared genes than this cannot tell cell types apart, and point to a mistake in the names."""


@dataclass(frozen=True, eq=False)
class GeneMatch:
    """For each column of either side, the number of its shared gene, or -1. Duplicates share a number."""

    reference: Integers
    query: Integers
    n_genes: int
    notes: dict[str, str]


def match_genes(reference: Genes, query: Genes, orthologs: pd.DataFrame | None = None) -> GeneMatch:
    """Give the shared genes numbers, in an order that depends on neither spelling nor column order.

    Human and mouse genes are paired by the bundled orthologs, unless `orthologs` gives other pairs.
    """
    ours, theirs = Spelling(reference), Spelling(query)
    if orthologs is not None:
        keys = _grouped(ours, theirs, user_groups(orthologs, ours, theirs))
        route = "the given ortholog table"
    elif ours.species and theirs.species and ours.species != theirs.species:
        keys = _grouped(ours, theirs, bundled_groups(ours.species))
        route = f"bundled orthologs ({ours.species} reference, {theirs.species} query)"
    elif theirs.species and not ours.species:
        keys, route = (theirs.look_up(ours), theirs.keys), "name"
    else:
        keys = ours.keys, ours.look_up(theirs)
        route = f"{ours.species} symbols and ids" if theirs.species else "name"

    shared = sorted(set(keys[0]).intersection(keys[1]) - {""})
    if len(shared) < MIN_SHARED_GENES:
        raise ValueError(
            f"The reference and the query share only {len(shared)} genes, matched by {route}; at least "
            f"{MIN_SHARED_GENES} are needed. The reference has {examples(reference.names)} and the query has "
            f"{examples(query.names)}. If the names are in a `.var` column, pass `reference_gene_key` or `gene_key`. "
            "For species other than human and mouse, pass `orthologs`."
        )
    number = {key: i for i, key in enumerate(shared)}
    our_numbers, their_numbers = (np.array([number.get(key, -1) for key in side]) for side in keys)
    note = f"{len(shared):,} shared, matched by {route}"
    logger.info("genes: %s", note)
    return GeneMatch(our_numbers, their_numbers, len(shared), {"genes": note})


def _grouped(ours: Spelling, theirs: Spelling, groups: Groups) -> tuple[list[str], list[str]]:
    return [groups[0].get(key, "") for key in ours.keys], [groups[1].get(key, "") for key in theirs.keys]

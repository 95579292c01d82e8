"""Find the reference and the query among a call's arguments."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from anndata import AnnData

from .._match import examples

if TYPE_CHECKING:
    from mudata import MuData


@dataclass(frozen=True, eq=False)
class Sides:
    """The two AnnData of a transfer, each with the MuData that holds it, if one does."""

    query: AnnData
    reference: AnnData
    query_parent: MuData | None
    reference_parent: MuData | None


def find_sides(
    query: AnnData | MuData, reference: AnnData | MuData | None, *, reference_mod: str, query_mod: str
) -> Sides:
    """Take the sides from one MuData, or from two AnnData."""
    if reference is None:
        if isinstance(query, AnnData):
            raise ValueError("Pass the labelled `reference` after the query, or pass one MuData that holds both.")
        if reference_mod == query_mod:
            raise ValueError(f"`reference_mod` and `query_mod` are both {query_mod!r}. They must name two modalities.")
        return Sides(
            _modality(query, query_mod, "query_mod"), _modality(query, reference_mod, "reference_mod"), query, query
        )
    for role, data in (("query", query), ("reference", reference)):
        if not isinstance(data, AnnData):
            _require_mudata(data)
            raise ValueError(
                f"A MuData as the {role} of a two-object call is not supported. "
                f"Pass one of its modalities ({examples(list(data.mod), 10)}) as an AnnData."
            )
    if query is reference:
        raise ValueError("The query and the reference are the same object. Pass the cells to label as the query.")
    return Sides(query, reference, None, None)


def find_query(data: AnnData | MuData, query_mod: str) -> tuple[AnnData, MuData | None]:
    """Return the query, and the MuData that holds it, if one does."""
    return (data, None) if isinstance(data, AnnData) else (_modality(data, query_mod, "query_mod"), data)


def _modality(mdata: MuData, name: str, option: str) -> AnnData:
    _require_mudata(mdata)
    if name not in mdata.mod:
        raise ValueError(
            f"The MuData has no modality {name!r}. Pass `{option}`: one of {examples(list(mdata.mod), 10)}."
        )
    return mdata.mod[name]


def _require_mudata(data: object) -> None:
    from mudata import MuData

    if not isinstance(data, MuData):
        raise TypeError(f"Expected an AnnData or a MuData, but got {type(data).__name__}.")

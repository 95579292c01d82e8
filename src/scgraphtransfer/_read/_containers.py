"""Find the reference and the query among a call's arguments."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from anndata import AnnData

from .._keys import Keys
from .._match import Integers, examples

if TYPE_CHECKING:
    from mudata import MuData


@dataclass(frozen=True, eq=False)
class Container:
    """One side of a call."""

    modalities: list[AnnData]
    """One, or a multiome's RNA and ATAC."""
    parent: MuData | None
    """The MuData that holds them, if one does."""

    @property
    def is_multiome(self) -> bool:
        """Whether the user passed a MuData as this side, and so said that its modalities are of the same cells."""
        return len(self.modalities) > 1

    @property
    def target(self) -> AnnData | MuData:
        """The object whose cells get results."""
        return self.parent if self.is_multiome else self.modalities[0]

    def rows(self, modality: int) -> Integers:
        """Find the row of `target` for each cell of a modality."""
        adata = self.modalities[modality]
        return rows_in_parent(self.parent, adata) if self.is_multiome else np.arange(adata.n_obs)


def find_sides(
    query: AnnData | MuData, reference: AnnData | MuData | None, *, reference_mod: str, query_mod: str
) -> tuple[Container, Container]:
    """Take the query and the reference from one MuData, or from two objects."""
    if reference is None:
        if isinstance(query, AnnData):
            raise ValueError("Pass the labelled `reference` after the query, or pass one MuData that holds both.")
        rna, atac = _both_modalities(query, reference_mod, query_mod)
        return Container([atac], query), Container([rna], query)
    if query is reference:
        raise ValueError("The query and the reference are the same object. Pass the cells to label as the query.")
    return find_side(query, reference_mod, query_mod), find_side(reference, reference_mod, query_mod)


def find_side(data: AnnData | MuData, reference_mod: str, query_mod: str) -> Container:
    """Take an AnnData as it is, and a MuData as a multiome."""
    if isinstance(data, AnnData):
        return Container([data], None)
    multiome = Container(_both_modalities(data, reference_mod, query_mod), data)
    if not len(np.intersect1d(multiome.rows(0), multiome.rows(1))):
        raise ValueError(
            f"A MuData as one side must be a multiome, but its modalities {reference_mod!r} and {query_mod!r} share no "
            f"cell name: {examples(multiome.modalities[0].obs_names, 2)} against "
            f"{examples(multiome.modalities[1].obs_names, 2)}. Name the cells alike, or pass one modality."
        )
    return multiome


def modality_name(parent: MuData, adata: AnnData) -> str:
    """Find the name under which a MuData holds a modality."""
    return next(name for name, candidate in parent.mod.items() if candidate is adata)


def rows_in_parent(parent: MuData, adata: AnnData) -> Integers:
    """Find each cell's row of `mdata.obs` by position, since barcodes may repeat."""
    name = modality_name(parent, adata)
    positions = np.ravel(parent.obsmap.get(name, ()))  # Counted from 1, with 0 for a cell of other modalities.
    rows = np.flatnonzero(positions)
    rows = rows[np.argsort(positions[rows])]
    if len(rows) == adata.n_obs and (parent.obs_names[rows] == adata.obs_names).all():
        return rows
    # The modality was filtered or reordered since the last `update()`. Calling that here would change `mdata.obs`.
    if parent.obs_names.is_unique and adata.obs_names.is_unique and adata.obs_names.isin(parent.obs_names[rows]).all():
        return parent.obs_names.get_indexer(adata.obs_names)
    raise ValueError(f"`mdata.obs` no longer lines up with `mdata[{name!r}]`. Call `mdata.update()` first.")


def _both_modalities(mdata: MuData, reference_mod: str, query_mod: str) -> list[AnnData]:
    if reference_mod == query_mod:
        raise ValueError(f"`reference_mod` and `query_mod` are both {query_mod!r}. They must name two modalities.")
    return [find_modality(mdata, reference_mod, "reference_mod"), find_modality(mdata, query_mod, "query_mod")]


def find_query(data: AnnData | MuData, query_mod: str) -> tuple[AnnData, MuData | None]:
    """Return the query, and the MuData that holds it, if one does."""
    return (data, None) if isinstance(data, AnnData) else (find_modality(data, query_mod, "query_mod"), data)


def find_result(data: AnnData | MuData, keys: Keys, query_mod: str) -> tuple[AnnData | MuData, MuData | None]:
    """Return the labelled cells (a whole MuData, if it was labelled as a multiome) and the MuData above them."""
    labelled, parent = (data, None) if keys.uns in getattr(data, "uns", ()) else find_query(data, query_mod)
    if keys.label not in labelled.obs or keys.uns not in labelled.uns:
        raise KeyError(
            f"The query has no `obs[{keys.label!r}]` with `uns[{keys.uns!r}]`. Run `sgt.tl.transfer_labels` first; "
            "if it was given `key_added`, pass that as `key`."
        )
    return labelled, parent


def find_modality(mdata: MuData, name: str, option: str) -> AnnData:
    require_mudata(mdata)
    if name not in mdata.mod:
        raise ValueError(
            f"The MuData has no modality {name!r}. Pass `{option}`: one of {examples(list(mdata.mod), 10)}."
        )
    return mdata.mod[name]


def require_mudata(data: object) -> None:
    """Refuse an argument that is not an AnnData, unless it is a MuData."""
    from mudata import MuData

    if not isinstance(data, MuData):
        raise TypeError(f"Expected an AnnData or a MuData, but got {type(data).__name__}.")

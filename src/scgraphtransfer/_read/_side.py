"""Read everything that a transfer needs from one AnnData."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .._digest import digest
from .._logging import logger, warn
from .._match import Genes, Integers, Peaks, examples
from ._counts import Counts, has_matrix, read_counts
from ._features import read_features
from ._obs import read_batches
from ._scale import UnusableValuesError

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData

Role = Literal["reference", "query", "activity", "data"]

DEFAULT_LAYERS = ("counts", "X", "raw")
"""Where to look for values, in order."""


@dataclass(frozen=True, eq=False)
class Side:
    """The reference or the query, as the later stages see it."""

    counts: Counts
    features: Genes | Peaks
    """One for each column of `counts`."""
    columns: Integers | None
    """The positions of those columns in `adata.var`, or None if they are from `.raw`."""
    batches: Integers | None
    genome_hint: str | None
    """The build that the data's own metadata names."""
    notes: dict[str, str]
    """What was chosen. The keys begin with the role, so that the notes of both sides can be merged."""

    @property
    def fingerprint(self) -> str:
        """A digest of the cells, features and batches, for which no row is read."""
        return digest(self.counts.fingerprint, self.features, self.batches)


def read_side(
    adata: AnnData,
    *,
    role: Role,
    prefer_genes: bool = False,
    layer: str | None = None,
    gene_key: str | None = None,
    batch_key: str | None = None,
    parent: MuData | None = None,
) -> Side:
    """Choose the matrix and the features. Of mixed genes and peaks, only a query keeps the peaks, by default."""
    prefix = "reference_" if role == "reference" else ""
    if 0 in adata.shape:
        raise ValueError(f"The {role} is empty: {adata.n_obs:,} cells by {adata.n_vars:,} features.")
    batches = None if batch_key is None else read_batches(adata, batch_key, parent, option=f"{prefix}batch_key")

    sides: list[Side] = []
    problems: list[str] = []
    for candidate in _candidates(adata, role, layer, f"{prefix}layer"):
        var = adata.raw.var if candidate == "raw" else adata.var
        if candidate == "raw" and gene_key in adata.var and gene_key not in var:
            # The column was added after `.raw` was set.
            var = var.join(adata.var.loc[~adata.var_names.duplicated(), [gene_key]])
        features, columns, origin = read_features(
            var, prefer_genes=prefer_genes or role != "query", gene_key=gene_key, option=f"{prefix}gene_key"
        )
        matrix = f"`.{candidate}`" if candidate in ("X", "raw") else f"`layers[{candidate!r}]`"
        try:
            counts = read_counts(
                adata, candidate, columns, source=f"The {role}'s {matrix}", peaks=isinstance(features, Peaks)
            )
        except UnusableValuesError as error:
            problems.append(f"{error}.")
            continue
        others = f", leaving out {len(var) - len(columns):,} other features" if len(columns) < len(var) else ""
        notes = {
            f"{role}_values": f"{counts.scale.description}, from {matrix}",
            f"{role}_features": f"{len(columns):,} {origin}{others}",
        }
        hint = read_genome_hint(adata, parent)
        sides.append(Side(counts, features, None if candidate == "raw" else columns, batches, hint, notes))
        if counts.scale.certain:
            break
    if not sides:
        advice = "Give it counts" if role == "activity" else f"Pass `{prefix}layer`, naming a layer of counts"
        raise ValueError(f"{' '.join(problems)} {advice} or log-normalised values. Layers: {_layers(adata)}.")

    side = sides[-1] if sides[-1].counts.scale.certain else sides[0]
    if side.counts.scale.guessed:
        warn(
            f"The {role}'s values could be logarithms or non-integer counts, and were read as "
            f"{side.notes[f'{role}_values']}. To settle it, put counts in `layers['counts']`, or record the "
            "logarithm as scanpy does, in `uns['log1p'] = {'base': 2}`."
        )
    for key, note in side.notes.items():
        logger.info("%s: %s", key.replace("_", " "), note)
    return side


def _candidates(adata: AnnData, role: Role, layer: str | None, option: str) -> list[str]:
    names = DEFAULT_LAYERS if layer is None else [layer]
    present = [name for name in names if has_matrix(adata, name)]
    if not present:
        wanted = "`layers['counts']`, `.X` or `.raw`" if layer is None else f"matrix for `{option}={layer!r}`"
        raise ValueError(f"The {role} has no {wanted}. `{option}` takes 'X', 'raw' or a layer: {_layers(adata)}.")
    return present


def _layers(adata: AnnData) -> str:
    # `X` is also the layer named None.
    return examples([name for name in adata.layers if name is not None], 10)


def read_genome_hint(adata: AnnData, parent: MuData | None = None) -> str | None:
    """Find the build where Cell Ranger (`var["genome"]`) or a user (`uns["genome"]`) recorded it."""
    recorded = [owner.uns.get("genome") for owner in (adata, parent) if owner is not None]
    if "genome" in adata.var and adata.var["genome"].nunique() == 1:
        recorded.insert(1, adata.var["genome"].dropna().iloc[0])
    return next((str(name) for name in recorded if isinstance(name, str) and name), None)

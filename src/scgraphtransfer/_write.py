"""The stage that writes: results go into the user's objects, and nothing else there changes."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from anndata import AnnData, ImplicitModificationWarning
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix

from ._keys import RELIABILITY_COLORS, RELIABILITY_LEVELS, Keys
from ._logging import logger
from ._match import Integers
from ._read import Container, modality_name, require_mudata, rows_in_parent

if TYPE_CHECKING:
    from mudata import MuData

    from ._assess import Prediction, Verdict
    from ._panel import Panel


@dataclass(frozen=True, eq=False)
class Result:
    """Everything that is written to a query."""

    classes: pd.Index
    colors: list[str] | None
    prediction: Prediction
    verdict: Verdict
    cell_graph: csr_array
    modalities_agree: NDArray[np.bool_] | None
    peak_weights: NDArray[np.float32] | None
    peak_columns: Integers | None
    """The columns of the query that `peak_weights` are of, or None if they came from `.raw`."""
    record: dict[str, Any]
    markers: tuple[Panel, csr_array] | None = None
    """The types' markers in the reference, and in the query's cells."""


def check_writable(query: Container, key_added: str) -> None:
    """Refuse before the work what would fail after it."""
    if not isinstance(key_added, str) or not key_added or "/" in key_added:
        raise ValueError(f"`key_added` must be a name without a slash, not {key_added!r}.")
    if any(adata.is_view and adata.isbacked for adata in query.modalities):
        raise ValueError(
            "The query is a view of a backed file, which cannot hold results. Call `to_memory()` on it first."
        )
    if query.parent is not None and query.parent.is_view:
        raise ValueError("The query is a view of a MuData, which cannot hold results. Call `copy()` on it first.")
    if query.parent is not None:
        rows_in_parent(query.parent, query.modalities[-1])


def copied(data: AnnData | MuData) -> AnnData | MuData:
    """Copy an object into memory."""
    with warnings.catch_warnings(action="ignore"):  # They would repeat those that the original gave when it was made.
        if isinstance(data, AnnData):
            return data.to_memory(copy=True) if data.isbacked else data.copy()
        require_mudata(data)
        if not data.isbacked:
            return data.copy()
        # mudata copies a backed object only into another file.
        slots = ("obsm", "varm", "obsp", "varp", "obsmap", "varmap")
        fields = {slot: dict(getattr(data, slot)) for slot in slots} | {"obs": data.obs, "var": data.var}
        modalities = {name: copied(adata) for name, adata in data.mod.items()}
        return type(data)(modalities, **deepcopy(fields), uns=deepcopy(data.uns), axis=data.axis)


def write_query(query: Container, result: Result, keys: Keys) -> None:
    """Write every field, in place of all that an earlier result left."""
    target, prediction = query.target, result.prediction
    columns = _columns(result, keys)
    colors = dict.fromkeys((keys.label, keys.confident_label), result.colors)
    colors[keys.reliability] = list(RELIABILITY_COLORS.values())
    record = result.record | ({"markers": deepcopy(vars(result.markers[0]))} if result.markers else {})
    with quietly():
        _remove_results(query, keys)
        target.obsm[keys.probabilities] = prediction.probabilities
        _set(target.obs, columns)
        _set(
            target.uns,
            {keys.uns: record} | {keys.colors(name): value and list(value) for name, value in colors.items()},
        )
        target.obsm[keys.embedding] = prediction.embedding
        target.obsm[keys.density] = prediction.density
        target.obsm[keys.weight] = prediction.weight
        target.obsm[keys.anchors] = prediction.anchors.astype(np.int32)
        if result.markers:
            values = result.markers[1]  # Built from its parts, it gets the narrow indices that a file gives back.
            target.obsm[keys.markers] = csr_matrix((values.data, values.indices, values.indptr), values.shape)
        target.obsp[keys.connectivities] = csr_matrix(result.cell_graph)

        peaks, weights = query.modalities[-1], None
        if result.peak_weights is not None and result.peak_columns is not None:
            weights = np.zeros((peaks.n_vars, len(result.classes)), dtype=np.float32)
            weights[result.peak_columns] = result.peak_weights
        _set(peaks.varm, {keys.peak_weights: weights})
        if query.parent is not None and not query.is_multiome:
            show_in_parent(query.parent, target, columns, colors)


def write_reference(reference: Container, embedding: NDArray[np.float32], run_id: str, keys: Keys) -> None:
    """Write the joint embedding, marked with the run that it belongs to."""
    reference.target.obsm[keys.embedding_of(reference.target)] = embedding
    reference.target.uns[keys.reference_run] = run_id


def _remove_results(query: Container, keys: Keys) -> None:
    """Clear the query's modality and its MuData, as functions on a result look in both."""
    adata, parent, fields = query.modalities[-1], query.parent, keys.of_a_query
    for data in (adata,) if parent is None else (adata, parent):
        if keys.uns not in data.uns and data is not query.target:
            continue
        as_reference = data.obsm.get(keys.embedding_of(data)) if keys.reference_run in data.uns else None
        for slot, names in fields.items():
            _set(getattr(data, slot), dict.fromkeys(names))
        if as_reference is not None:  # It stays the reference of an earlier query.
            _set(data.obsm, {keys.reference_embedding: None})
            data.obsm[keys.reference_embedding if data is query.target else keys.embedding] = as_reference
    if parent is not None:
        shown = [f"{modality_name(parent, adata)}:{column}" for column in fields["obs"]]
        _set(parent.obs, dict.fromkeys(shown))
        _set(parent.uns, dict.fromkeys(map(Keys.colors, shown)))


def takes_embedding(reference: Container) -> bool:
    """Tell whether the reference is written to. A view is not, as that would copy it."""
    if reference.target.is_view:
        logger.info("reference: a view, so its embedding is not written")
    return not reference.target.is_view


def _columns(result: Result, keys: Keys) -> dict[str, Any]:
    verdict = result.verdict
    confident = verdict.reliability == RELIABILITY_LEVELS.index("confident")
    columns = {
        keys.label: pd.Categorical.from_codes(verdict.label, result.classes),
        keys.confidence: verdict.confidence,
        keys.novelty: result.prediction.novelty,
        keys.reliability: pd.Categorical.from_codes(verdict.reliability, RELIABILITY_LEVELS),
        keys.confident_label: pd.Categorical.from_codes(np.where(confident, verdict.label, -1), result.classes),
    }
    return columns if result.modalities_agree is None else columns | {keys.modalities_agree: result.modalities_agree}


def show_in_parent(parent: MuData, adata: AnnData, columns: dict[str, Any], colors: dict[str, Any]) -> None:
    """Repeat the columns in `mdata.obs`, as muon's users expect, without pulling up any others."""
    rows = rows_in_parent(parent, adata)
    positions = np.full(parent.n_obs, -1)
    positions[rows] = np.arange(len(rows))
    name = modality_name(parent, adata)
    for column, values in columns.items():
        parent.obs[f"{name}:{column}"] = pd.api.extensions.take(values, positions, allow_fill=True)
    _set(parent.uns, {Keys.colors(f"{name}:{column}"): value and list(value) for column, value in colors.items()})


def _set(fields: Any, values: dict[str, Any]) -> None:  # noqa: ANN401
    for key, value in values.items():
        if value is not None:
            fields[key] = value
        elif key in fields:
            del fields[key]


@contextmanager
def quietly() -> Iterator[None]:
    """Silence the warnings that libraries give for the ordinary writing of results."""
    with warnings.catch_warnings():
        # A view becomes an object of its own, as with any scanpy function that writes results.
        warnings.simplefilter("ignore", ImplicitModificationWarning)
        warnings.filterwarnings("ignore", "(Observation|Variable) names are not unique")
        yield

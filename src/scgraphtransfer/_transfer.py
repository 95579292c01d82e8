"""The three ways through the stages: fit, predict, and both at once."""

from __future__ import annotations

from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ._align import Aligned
from ._assess import Floats, Prediction, Verdict, doubt, peak_weights
from ._digest import digest
from ._fit import Fitted, Plan, fit_tuned, run_published
from ._graph import cell_graph, most_neighbors
from ._logging import logger, warn
from ._match import Integers, merging
from ._model import Findings, label_query, of_a_multiome, of_one_modality, to_device
from ._public_model import Model
from ._read import Container, Query
from ._runtime import Runtime
from ._write import Result

PEAK_WEIGHT_CELLS = 10_000
"""Peaks are weighed in this many cells. Common types are thinned first."""

_FIT_ANEW = (
    "This sample is shifted from the one that the model was fitted on. The model is of format 1, and holds no gene "
    "profiles with which to tell that from a change of cell types. Fit a new one with `sgt.tl.fit`."
)

_LIBRARIES = ("scgraphtransfer", "anndata", "numpy", "torch")


@torch.no_grad()
def fit_model(plan: Plan, runtime: Runtime) -> tuple[Model, list[Fitted]]:
    """Train a branch for each of the plan's transfers."""
    fits = [fit_tuned(problem, runtime.restarted()) for problem in plan.problems]
    history = {
        name if len(fits) == 1 else f"{name} ({problem.name})": losses
        for problem, fit in zip(plan.problems, fits, strict=True)
        for name, losses in fit.history.items()
    }
    if changes := "; ".join(dict.fromkeys(note for fit in fits for note in fit.notes)):
        logger.warning("reference: %s.", changes)
        plan = replace(plan, notes=plan.notes | {"reference_changes": changes})
    model = _model(plan, history, runtime)
    return to_device(replace(model, _branches=[fit.branch for fit in fits]), torch.device("cpu")), fits


@torch.no_grad()
def apply_model(
    model: Model, container: Container, queries: list[Query], runtime: Runtime, aligned: list[Aligned] | None = None
) -> Result:
    """Label every cell of a query. If fitting has just `aligned` its batches, that is not repeated."""
    branches = to_device(model, runtime.device)._branches
    found, graphs, doubts, weights, markers = [], [], [], None, None
    for index, branch in enumerate(branches):
        query = queries[branch.modality].as_accessibility() if branch.encoder.spectral else queries[branch.modality]
        raw, batches = label_query(branch, query, runtime, aligned[index] if aligned else None)
        k = min(branch.neighbors.k, most_neighbors(query.n_cells))
        graphs.append(cell_graph(runtime.tensor(raw.position), k))
        findings = Findings.of(branch, query, raw, graphs[-1], batches, runtime)
        found.append(branch.calibration(raw, findings.signs))
        if findings.markers and (markers is None or not (query.has_peaks and container.is_multiome)):
            panel, values = findings.markers
            markers = panel, merging(container.rows(branch.modality), container.target.n_obs).T.tocsr() @ values
        if branch.encoder.spectral and query.embedding is not None:  # Labels rest on both, but the graph is the user's.
            graphs[-1] = cell_graph(runtime.tensor(query.embedding), k)
        if query.has_peaks and weights is None:
            weights = _peak_weights(query, raw, runtime)
        if branch.lacks_markers and any(batch.is_shifted for batch in batches):
            warn(_FIT_ANEW)
        if message := doubt(
            found[-1], findings.batches, may_be_activity=len(queries) == 1 and query.kind == "expression"
        ):
            doubts.append(message if len(branches) == 1 else f"{message} (This concerns {branch.name}.)")
            warn(doubts[-1])
    by_modality = [
        of_one_modality([part for branch, part in zip(branches, found, strict=True) if branch.modality == modality])
        for modality in range(len(queries))
    ]
    prediction, agree, graph = by_modality[0], None, graphs[0]
    if container.is_multiome:
        prediction, agree = of_a_multiome(by_modality, [container.rows(0), container.rows(1)], container.target.n_obs)
        graph = cell_graph(runtime.tensor(prediction.position), branches[0].neighbors.k)

    verdict = Verdict.calibrated(prediction)
    nodes = np.concatenate([branch.anchor_labels.cpu().numpy() for branch in branches])
    diagnostics = _diagnostics(prediction, verdict, branches[0].reference_sizes.cpu().numpy(), nodes, doubts)
    record = _record(model, queries, diagnostics, runtime)
    columns = queries[-1].side.columns
    return Result(model.classes, model.colors, prediction, verdict, graph, agree, weights, columns, record, markers)


@torch.no_grad()
def embed_reference(plan: Plan, fits: list[Fitted], reference: Container) -> NDArray[np.float32]:
    """Embed the reference beside each modality of the query."""
    blocks = {}
    for problem, fit in zip(plan.problems, fits, strict=True):
        if problem.modality not in blocks:
            embedding = fit.embed_reference()
            blocks[problem.modality] = np.zeros((reference.target.n_obs, embedding.shape[1]), dtype=np.float32)
            blocks[problem.modality][reference.rows(problem.reference_modality)] = embedding
    return np.hstack([blocks[modality] for modality in sorted(blocks)])


@torch.no_grad()
def transfer_published(plan: Plan, runtime: Runtime) -> tuple[Result, NDArray[np.float32]]:
    """Run a published recipe, and return the query's result and the reference's embedding."""
    [problem] = plan.problems
    found = run_published(problem, runtime)
    model = _model(plan, found.history, runtime)
    verdict = Verdict.published(found.prediction)
    diagnostics = _diagnostics(found.prediction, verdict, problem.sizes, problem.labels[problem.labels >= 0], [])
    record = _record(model, plan.queries, diagnostics, runtime)
    columns = problem.query.side.columns
    result = Result(
        model.classes,
        model.colors,
        found.prediction,
        verdict,
        found.cell_graph,
        None,
        found.peak_weights,
        columns,
        record,
    )
    return result, found.reference_embedding


def _peak_weights(query: Query, prediction: Prediction, runtime: Runtime) -> Floats:
    """Weigh the peaks in this query's own cells."""
    cells = runtime.thin(prediction.probabilities.argmax(1), PEAK_WEIGHT_CELLS)
    probabilities = runtime.tensor(prediction.probabilities[cells])
    return peak_weights(query.side.counts.rows(cells), probabilities, runtime).cpu().numpy()


def _model(plan: Plan, history: dict[str, list[float]], runtime: Runtime) -> Model:
    params = plan.params | {"seed": runtime.rng, "internal_seed": runtime.seed}
    # Nothing that a device computed goes into the id. Nor do the weights of links, which a processor rounds.
    inputs = [
        (problem.reference.fingerprint, problem.labels, problem.query.fingerprint, problem.recipe)
        for problem in plan.problems
    ]
    links = [(m.indptr, m.indices) for problem in plan.problems for m in (problem.links.reference, problem.links.query)]
    run_id = digest(version("scgraphtransfer"), plan.params, runtime.seed, plan.labels.classes, inputs, links)
    return Model(plan.labels.classes, plan.labels.colors, params, history, plan.notes, run_id, [])


def _diagnostics(
    prediction: Prediction, verdict: Verdict, sizes: Integers, nodes: Integers, problems: list[str]
) -> dict[str, Any]:
    return {
        "reference_cells": sizes.copy(),
        "reference_nodes": np.bincount(nodes, minlength=len(sizes)),
        "anchors": prediction.anchors.sum(0).astype(np.int64),
        "predicted_cells": np.bincount(verdict.label, minlength=len(sizes)),
        "warnings": np.array(problems, dtype=object),
    }


def _record(model: Model, queries: list[Query], diagnostics: dict[str, Any], runtime: Runtime) -> dict[str, Any]:
    """Describe a run, for `uns`. Labels are values there, never keys."""
    return {
        "classes": model.classes.to_numpy(copy=True),
        "params": model.params
        | {"settings": dict(model.params["settings"]), "backend": runtime.backend, "device": str(runtime.device)},
        "inputs": model.notes | (queries[0].notes if len(queries) == 1 else {}),
        "history": {name: np.array(losses, dtype=np.float32) for name, losses in model.history.items()},
        "diagnostics": diagnostics,
        "versions": {name: version(name) for name in _LIBRARIES},
        "run_id": model.run_id,
    }

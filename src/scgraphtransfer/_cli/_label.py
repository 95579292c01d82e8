"""`sgt transfer` and `sgt predict`: label the cells of a file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anndata as ad

from .. import pl, tl
from .._files import replacing
from .._public_model import Model
from .._read import read_obs
from ..pl._report import check_report_path
from ._inputs import SCVERSE_SUFFIXES, read_cell_labels, read_cells, read_pairs

if TYPE_CHECKING:
    from mudata import MuData

Options = dict[str, Any]
"""Keyword arguments of the function that a command calls."""

_PREDICT_OPTIONS = ("reference_mod", "query_mod", "query_kind", "progress", "device", "backend", "key_added")
"""What `predict` does not take from the model."""


def transfer(
    options: Options,
    *,
    reference: Path,
    query: Path | None,
    output: Path,
    model: Path | None,
    report: Path | None,
    labels: Path | None,
    orthologs: Path | None,
) -> None:
    """Label a query from a reference, or one modality of an .h5mu file from another."""
    if query is None and reference.suffix != ".h5mu":
        raise ValueError("Name the QUERY after the REFERENCE, or name one .h5mu file that holds both.")
    _check_outputs(query or reference, output, report)
    genome = Path(options["genome"]) if Path(options.get("genome", "")).is_file() else None
    with _drafts([output, model, report], [reference, query, labels, orthologs, genome]) as drafts:
        if query is not None and query.samefile(reference):
            raise ValueError("The query and the reference are the same file. Name an .h5mu that holds both only once.")
        known = read_cells(reference, split=True)
        if labels is not None:
            holder = getattr(known, "mod", {}).get(options["reference_mod"], known)
            holder.obs[options["label_key"]] = read_cell_labels(labels, holder.obs_names).to_numpy()
        if orthologs is not None:
            options = options | {"orthologs": read_pairs(orthologs)}
        data = known if query is None else read_cells(query, split=output.suffix == ".h5mu")
        sides = [data] if query is None else [_side(data, options), _reference_side(known, options)]

        if model is None:
            tl.transfer_labels(*sides, **options)
        else:
            fitted = tl.fit(*sides, **{name: value for name, value in options.items() if name != "key_added"})
            fitted.save(drafts[model])
            tl.predict(sides[0], fitted, **{name: options[name] for name in _PREDICT_OPTIONS if name in options})
        _write(data, sides[0], drafts[output], report and drafts[report], options)


def predict(options: Options, *, model: Path, query: Path, output: Path, report: Path | None) -> None:
    """Label a query with a saved model."""
    _check_outputs(query, output, report)
    with _drafts([output, report], [model, query]) as drafts:
        fitted = Model.load(model)
        data = read_cells(query, split=output.suffix == ".h5mu")
        cells = _side(data, options)
        tl.predict(cells, fitted, **options)
        _write(data, cells, drafts[output], report and drafts[report], options)


def _side(data: ad.AnnData | MuData, options: Options) -> ad.AnnData | MuData:
    """Take the one modality to use from a MuData that is not a multiome, such as that of CITE-seq."""
    present = {options["reference_mod"], options["query_mod"]} & set(getattr(data, "mod", ()))
    return data.mod[present.pop()] if len(present) == 1 else data


def _reference_side(data: ad.AnnData | MuData, options: Options) -> ad.AnnData | MuData:
    side = _side(data, options)
    if side is not data:
        side.obs[options["label_key"]] = read_obs(side, options["label_key"], data, option="label_key")[0].array
    return side


def _check_outputs(query: Path, output: Path, report: Path | None) -> None:
    suffixes = [query.suffix] if query.suffix in SCVERSE_SUFFIXES else SCVERSE_SUFFIXES
    if output.suffix not in suffixes:
        raise ValueError(f"The output for {query} must end in {' or '.join(suffixes)}, unlike {output}.")
    if report is not None:
        check_report_path(report)


@contextmanager
def _drafts(outputs: list[Path | None], inputs: list[Path | None]) -> Iterator[dict[Path, Path]]:
    """Give a draft for each output. None takes its place until all are complete."""
    written, read = [*filter(None, outputs)], [*filter(None, inputs)]
    for source in read:
        if not source.exists():
            raise FileNotFoundError(f"There is no file {source}.")
        for file in filter(Path.is_file, source.iterdir() if source.is_dir() else [source]):
            if clash := next((path for path in written if path.exists() and path.samefile(file)), None):
                raise ValueError(f"Writing {clash} would overwrite the input {file}. Choose another name.")
    if len({path.resolve() for path in written}) < len(written):
        raise ValueError(f"Each output needs a name of its own, but they are {', '.join(map(str, written))}.")
    with ExitStack() as stack:
        yield {path: stack.enter_context(replacing(path)) for path in written}


def _write(
    data: ad.AnnData | MuData, labelled: ad.AnnData | MuData, output: Path, report: Path | None, options: Options
) -> None:
    if report is not None:
        pl.report(
            labelled,
            report,
            key=options["key_added"],
            reference_mod=options["reference_mod"],
            query_mod=options["query_mod"],
        )
    # Whatever was read must be written again, and older anndata writes such columns only when told to.
    with ad.settings.override(allow_write_nullable_strings=True):
        data.write(output)

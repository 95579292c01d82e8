"""Read the command line."""

import argparse
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from inspect import signature
from pathlib import Path
from typing import Any

from .. import tl
from ._demo import demo
from ._label import predict, transfer

_CELLS = "an .h5ad or .h5mu file, or Cell Ranger's .h5 file or matrix folder"

_OPTIONS = {
    "label_key": "the reference's .obs column of cell types",
    "method": "auto, scgcn or hyganno",
    "recipe": "tuned or published",
    "network": "gcn, gat, sage, chebyshev, gwnn or hyperbolic",
    "genome": "a build or a GTF/GFF file; by default the build is worked out from the peaks",
    "reference_mod": "the modality of genes in a MuData",
    "query_mod": "the modality of peaks in a MuData",
    "query_kind": "expression, activity or peaks; by default the query's values decide",
    "layer": "the query's counts: a layer, X or raw",
    "reference_layer": "the reference's counts",
    "batch_key": "the query's .obs column of samples",
    "reference_batch_key": "the reference's .obs column of samples",
    "gene_key": "the query's .var column of gene names",
    "reference_gene_key": "the reference's .var column of gene names",
    "use_rep": "the .obsm key of your own embedding of the query",
    "device": "auto, cpu, cuda or cuda:N",
    "backend": "auto, dgl or torch",
    "rng": "the seed",
    "key_added": "the prefix of the fields that are written",
}
"""The keyword arguments that commands pass on. Their defaults are those of the functions."""


def main(argv: Sequence[str] | None = None) -> None:
    """Run `sgt` with these arguments, by default those of the process."""
    arguments = vars(_parser().parse_args(argv))
    run = arguments.pop("run")
    if run is not demo:
        options = {name: arguments.pop(name) for name in [*_OPTIONS, "progress"] if name in arguments}
        arguments["options"] = {name: value for name, value in options.items() if value is not None}
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: _say("warning", message)
        warnings.simplefilter("ignore", FutureWarning)  # Libraries address these to programmers.
        try:
            run(**arguments)
        except (ValueError, OSError, MemoryError) as error:
            _say("error", str(error) or type(error).__name__)
            raise SystemExit(1) from error


def _say(level: str, message: object) -> None:
    print(f"sgt: {level}:", *str(message).split(), file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="sgt", description="Transfer cell types to scATAC-seq or scRNA-seq cells.")
    parser.add_argument("--version", action="version", version=f"scgraphtransfer {version('scgraphtransfer')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add_command(run: Callable[..., None], summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(run.__name__, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run=run)
        return command

    command = add_command(transfer, "label the cells of a query from a reference")
    command.add_argument("reference", type=Path, metavar="REFERENCE", help=_CELLS)
    command.add_argument("query", type=Path, metavar="QUERY", nargs="?", help="the same; omit if one .h5mu holds both")
    _add_outputs(command)
    command.add_argument("--model", type=Path, metavar="PATH", help="also save the model")
    command.add_argument("--labels", type=Path, metavar="TABLE", help="the reference's cell names and their types")
    command.add_argument("--orthologs", type=Path, metavar="TABLE", help="pairs of genes of the two species")
    _add_options(command, tl.transfer_labels)

    command = add_command(predict, "label the cells of a query with a saved model")
    command.add_argument("model", type=Path, metavar="MODEL", help="from `sgt transfer --model` or `Model.save`")
    command.add_argument("query", type=Path, metavar="QUERY", help=_CELLS)
    _add_outputs(command)
    _add_options(command, tl.predict)

    command = add_command(demo, "run two transfers on example data, offline, and draw them")
    command.add_argument("-o", "--figure", type=_figure_path, default="sgt_demo.png", help="default: %(default)s")
    return parser


def _add_outputs(command: argparse.ArgumentParser) -> None:
    command.add_argument("-o", "--output", type=Path, metavar="OUT", required=True, help="the labelled .h5ad or .h5mu")
    command.add_argument("--report", type=Path, metavar="PATH", help="also write an .html report")


def _add_options(command: argparse.ArgumentParser, function: Callable[..., Any]) -> None:
    for name, parameter in signature(function).parameters.items():
        if name in _OPTIONS:
            default = parameter.default
            command.add_argument(
                f"--{name.replace('_', '-')}",
                type=int if isinstance(default, int) else str,
                default=default,
                metavar=name.rpartition("_")[2].upper(),
                help=_OPTIONS[name] + ("" if default is None else " (default: %(default)s)"),
            )
    command.add_argument("--no-progress", dest="progress", action="store_false", help="show no progress bar")


def _figure_path(text: str) -> Path:
    """Refuse a figure that could not be written before the work, not after it."""
    from matplotlib.backend_bases import FigureCanvasBase

    path, formats = Path(text), FigureCanvasBase.get_supported_filetypes()
    if path.suffix[1:].lower() not in formats:
        raise argparse.ArgumentTypeError(f"{text} must end in one of: {', '.join(formats)}")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
    return path

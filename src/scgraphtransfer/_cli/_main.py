"""Read the command line."""

import argparse
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from ._demo import demo


def main(argv: Sequence[str] | None = None) -> None:
    """Run `sgt` with these arguments, by default those of the process."""
    parser = argparse.ArgumentParser(prog="sgt", description="Transfer cell types to scATAC-seq or scRNA-seq cells.")
    parser.add_argument("--version", action="version", version=f"scgraphtransfer {version('scgraphtransfer')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    summary = "run two transfers on example data, offline, and draw them"
    command = commands.add_parser("demo", help=summary, description=summary)
    command.add_argument("-o", "--figure", type=_figure_path, default="sgt_demo.png", help="default: %(default)s")
    command.set_defaults(run=demo)

    options = vars(parser.parse_args(argv))
    options.pop("run")(**options)


def _figure_path(text: str) -> Path:
    """Refuse a figure that could not be written before the work, not after it."""
    from matplotlib.backend_bases import FigureCanvasBase

    path, formats = Path(text), FigureCanvasBase.get_supported_filetypes()
    if path.suffix[1:].lower() not in formats:
        raise argparse.ArgumentTypeError(f"{text} must end in one of: {', '.join(formats)}")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
    return path

"""What the benchmark commands share."""

import argparse
import os
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

Row = dict[str, object]
Section = Callable[[Path, int], Iterable[Row]]
"""From the benchmark's folder and a seed to rows of scores. Text columns name a row, and the docstring the table."""


def parser_for(module: str, description: str, *, several: bool = False) -> argparse.ArgumentParser:
    """Make a parser that takes a folder of tasks, or `several`."""
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    data = Path(os.environ.get("SGT_DATA", "."))
    if several:
        default = [data / name for name in ("benchmark", "tissues") if (data / name).is_dir()]
        parser.add_argument("folders", nargs="*", type=_folder, default=default, help="default: both in $SGT_DATA")
    else:
        default_name = str(data / "benchmark")
        parser.add_argument(
            "folder", nargs="?", type=_folder, default=default_name, help="default: $SGT_DATA/benchmark"
        )
    return parser


def run_sections(module: str, description: str, sections: list[Section], seeds: Iterable[int] = (0, 1, 2)) -> None:
    """Read the command line, and print the means over seeds of each chosen section."""
    names = {section.__name__: section for section in sections}
    parser = parser_for(module, description)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--seeds", nargs="+", metavar="SEED", type=int, default=seeds, help="default: %(default)s")
    args = parser.parse_args()
    warnings.filterwarnings("ignore", "The transfer is in doubt")
    for name in args.only:
        rows = pd.DataFrame([row for seed in args.seeds for row in names[name](args.folder, seed)])
        means = rows.groupby([*rows.select_dtypes(exclude="number")], sort=False).mean()
        print(f"{names[name].__doc__}\n\n{means.round(3).to_string(na_rep='-')}\n", flush=True)


def _folder(name: str) -> Path:
    if not Path(name, "tasks.tsv").is_file():
        raise argparse.ArgumentTypeError("name a folder that holds tasks.tsv, or set SGT_DATA to the one above it")
    return Path(name)

"""Read the tasks of a benchmark folder.

The folder holds `tasks.tsv` (columns task, group, reference, query, genome), `data/<name>.h5ad`, and
`labels/<task>.tsv.gz` (columns side, cell, label).
"""

from dataclasses import dataclass
from pathlib import Path

import anndata as ad
import pandas as pd


@dataclass(frozen=True)
class Task:
    """One transfer. A method may see everything but `truth`."""

    name: str
    group: str
    reference: ad.AnnData
    """Counts, with labels in `obs["cell_type"]`."""
    query: ad.AnnData
    """Counts, with no `obs` column and cell names that say nothing."""
    truth: pd.Series
    """The label of each query cell."""
    genome: str | None
    """The build of a query of peaks."""

    @property
    def known(self) -> pd.Series:
        """Whether the type of each query cell is in the reference."""
        return self.truth.isin(self.reference.obs["cell_type"].unique())

    @property
    def same_species(self) -> bool:
        """Whether the two sides name their genes alike, as human (INS) and mouse (Ins1) do not."""
        shared = self.reference.var_names.intersection(self.query.var_names)
        return len(shared) > min(self.reference.n_vars, self.query.n_vars) / 4


def list_tasks(folder: Path) -> pd.DataFrame:
    """Read the table of tasks, indexed by name."""
    return _read_table(folder / "tasks.tsv").set_index("task")


def load_task(folder: Path, name: str) -> Task:
    """Read one task, and hide the query's labels."""
    row = list_tasks(folder).loc[name]
    labels = _read_table(folder / "labels" / f"{name}.tsv.gz").set_index(["side", "cell"])["label"]
    reference_labels, truth = (labels.xs(side).rename_axis(None) for side in ("reference", "query"))

    reference = _read_cells(folder, row["reference"], reference_labels.index)
    reference.obs["cell_type"] = reference_labels.astype("category")
    query = _read_cells(folder, row["query"], truth.index)
    query.obs_names = [f"query{position}" for position in range(query.n_obs)]
    return Task(name, row["group"], reference, query, truth.set_axis(query.obs_names), row["genome"] or None)


def find_task(folder: Path, name: str) -> Task:
    """Read a task from the folder, or from one of the others beside it."""
    return load_task(next(each for each in task_folders(folder) if name in list_tasks(each).index), name)


def task_folders(folder: Path) -> list[Path]:
    """List the folder and the others beside it."""
    return [table.parent for table in sorted(folder.resolve().parent.glob("*/tasks.tsv"))]


def _read_table(path: Path) -> pd.DataFrame:
    # Labels such as "1" or "NA" are names too.
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def _read_cells(folder: Path, name: str, cells: pd.Index) -> ad.AnnData:
    adata = ad.read_h5ad(folder / "data" / f"{name}.h5ad")[cells]
    return ad.AnnData(adata.X.copy(), obs=pd.DataFrame(index=cells), var=adata.var.copy())

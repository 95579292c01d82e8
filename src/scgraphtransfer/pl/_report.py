"""One page that says how a transfer went."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.resources import files
from itertools import compress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .._files import replacing
from .._keys import RELIABILITY_COLORS, RELIABILITY_LEVELS
from .._panel import MIN_SUPPORT
from ..tl._clusters import cluster_table, leiden_clusters
from ..tl._labelled import absent_classes, label_codes, merged_classes, new_labels
from ._colors import GREY
from ._columns import NO_VALUE, read_groups
from ._embedding import find_reference
from ._evidence import FEW_CELLS, Checked
from ._plotted import Plotted
from ._report_figures import evidence_figure, report_figures

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData


def report(
    query: AnnData | MuData,
    path: str | PathLike[str],
    *,
    reference: AnnData | MuData | None = None,
    cluster_key: str | None = None,
    compare_key: str | None = None,
    basis: str | None = None,
    title: str = "Label transfer report",
    key: str = "sgt",
    reference_mod: str = "rna",
    query_mod: str = "atac",
) -> None:
    """Write one self-contained HTML page: the verdict, its evidence, figures and tables, settings and versions.

    The verdict says how many cells are confident, which labels their markers do not support, which clusters look new,
    and what the transfer warned of. The page has no script and loads nothing. It needs no display, and an earlier file
    is replaced only by a complete one.

    Parameters
    ----------
    query
        Cells labelled by `transfer_labels` or `predict`.
    path
        The file to write, which must end in `.html` or `.htm`.
    reference
        The reference of the transfer, to show both sides together. For a MuData that holds both, pass it again.
    cluster_key
        The `.obs` column of your clusters. By default `obs["sgt_cluster"]`, or else the Leiden clusters that
        :func:`scgraphtransfer.tl.label_clusters` would find, which are not stored.
    compare_key
        An `.obs` column to draw the labels against, such as an earlier annotation.
    basis
        The embedding to show the query in, as for :func:`reliability`.
    title
        The heading of the page.
    key
        The `key_added` of the transfer.
    reference_mod, query_mod
        The modalities of a MuData.

    Returns
    -------
    Nothing. It writes `path`.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> sgt.pl.report(mouse, "report.html", reference=human, compare_key="cell_type")
    """
    from jinja2 import StrictUndefined, Template

    path = check_report_path(path)
    plotted = Plotted.find(query, key, query_mod)
    other = None if reference is None else find_reference(plotted, reference, reference_mod)
    compared = {} if compare_key is None else {compare_key: read_groups(plotted, compare_key, "compare_key")}
    checked, why_unchecked = _check(plotted)
    # Joining results may keep only what their records agree on.
    warnings = plotted.record.get("diagnostics", {}).get("warnings")
    clusters = _clusters(plotted, cluster_key)
    table = None if clusters is None else cluster_table(plotted.cells, plotted.keys, clusters)
    if table is not None:
        table["label"] = table["label"].astype(object).where(table["label"].notna(), NO_VALUE)

    source = files(__package__).joinpath("_report.html").read_text(encoding="utf-8")
    page = Template(source, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True).render(
        title=title,
        n_cells=plotted.cells.n_obs,
        reliability={level: int((plotted.reliability == level).sum()) for level in RELIABILITY_LEVELS},
        reliability_colors=RELIABILITY_COLORS,
        warnings=None if warnings is None else [*warnings],
        checked=[] if checked is None else [*checked.labels.dropna().sort_values("support").itertuples()],
        why_unchecked=why_unchecked,
        evidence=checked and evidence_figure(plotted, checked),
        is_activity=checked and checked.is_activity,
        min_support=MIN_SUPPORT,
        few_cells=FEW_CELLS,
        types=[*_type_table(plotted, checked).itertuples()],
        absent=[*compress(plotted.classes, absent_classes(plotted.cells, plotted.keys))],
        clusters=None if table is None else [*table.itertuples()],
        cluster_key=cluster_key,
        judges_novelty=plotted.record["params"]["recipe"] != "published",
        figures=[*report_figures(plotted, basis, other, clusters, compared)],
        settings=_settings(plotted.record),
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def check_report_path(path: str | PathLike[str]) -> Path:
    """Refuse before the work a report that could not be written, or that would replace a file of data."""
    path = Path(path)
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report's path must end in .html, unlike {str(path)!r}.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} for the report.")
    return path


def _clusters(query: Plotted, cluster_key: str | None) -> pd.Categorical | None:
    """Take the user's clusters or find some, unless the cell graph was deleted."""
    if cluster_key is not None or query.keys.cluster in query.cells.obs:
        return read_groups(query, cluster_key or query.keys.cluster, "cluster_key")
    if query.keys.connectivities not in query.cells.obsp:
        return None
    return leiden_clusters(query.cells, query.keys)


def _check(query: Plotted) -> tuple[Checked | None, str]:
    """Check the labels against their markers, or say why this result does not allow it."""
    try:
        return Checked.of(query, None), ""
    except (KeyError, ValueError) as error:
        return None, str(error.args[0])


def _type_table(query: Plotted, checked: Checked | None) -> pd.DataFrame:
    """Summarise the cells of each label."""
    columns = {level: np.asarray(query.reliability == level) for level in RELIABILITY_LEVELS}
    columns["confidence"] = query.cells.obs[query.keys.confidence].to_numpy()
    table = pd.DataFrame(columns).groupby(query.labels.codes).mean().set_axis(query.labels.categories)
    return table.assign(
        n_cells=np.bincount(query.labels.codes),
        color=[query.colors.get(name, GREY) for name in table.index],
        support=np.nan if checked is None else checked.labels["support"].groupby(level=0).first(),
        reference_cells=_reference_cells(query),
    )


def _reference_cells(query: Plotted) -> pd.Series:
    """Count the reference's cells of the types that each label stands for: those that went into it, or its namesake."""
    cells, keys = query.cells, query.keys
    stands_for = (merged_classes(cells, keys) > 0) & ~new_labels(cells, keys)[:, None]
    stands_for |= (np.eye(*stands_for.shape) > 0) & ~stands_for.any(0)
    sizes = query.record.get("diagnostics", {}).get("reference_cells", np.full(len(query.classes), np.nan))
    return pd.Series(stands_for @ sizes, label_codes(cells, keys)[1].map(str))


def _settings(record: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """Sort what describes the run into sections."""
    params = dict(record["params"])
    recipe = params.pop("settings", {})
    return {
        "Inputs": record.get("inputs", {}),
        "Options": params | {"run_id": record.get("run_id", "several")},
        "Recipe": recipe,
        "Versions": record.get("versions", {}),
    }

"""The figures of the report, drawn without pyplot and so without a display."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from io import BytesIO
from itertools import cycle

import pandas as pd

from ..tl._labelled import Labelled
from ._cnv import draw_cnv
from ._colors import palette
from ._confidence import draw_confidence
from ._confusion import draw_confusion
from ._connectivity import draw_connectivity
from ._depth import read_depths
from ._embedding import draw_embedding
from ._evidence import Checked, draw_evidence
from ._figure import PANEL_INCHES, Canvas, panels
from ._marker_peaks import best_markers, draw_marker_peaks
from ._plotted import Plotted
from ._positions import Positions, cell_positions
from ._reliability import draw_reliability
from ._scatter import embedded
from ._training import draw_training

N_CLUSTER_COLORS = 60
DPI = 140
PAGE_PIXELS_PER_INCH = 84


@dataclass(frozen=True)
class Picture:
    """A figure as the page holds it."""

    kind: str
    """Which of the page's captions it has."""
    png: str
    """In base 64."""
    width: int


def report_figures(
    query: Plotted,
    basis: str | None,
    reference: Labelled | None,
    clusters: pd.Categorical | None,
    compared: Mapping[str, pd.Categorical],
) -> Iterator[Picture]:
    """Draw each figure that this result has the fields for."""
    positions = cell_positions(query, basis)
    yield _picture("reliability", draw_reliability, {"Transferred label": (query, positions)})
    if clusters is not None:
        yield _picture("clusters", _draw_clusters, clusters, positions)
    if reference is not None:
        yield _picture("embedding", draw_embedding, query, reference, None)
    for name, groups in compared.items():
        yield _picture("confusion", draw_confusion, query, groups, name)
    yield _picture("confidence", draw_confidence, query, read_depths(query, None))
    yield _picture("connectivity", draw_connectivity, query, query.labels, None)
    if query.keys.peak_weights in query.modality.varm and (markers := best_markers(query)):
        yield _picture("marker_peaks", draw_marker_peaks, query, markers)
    if query.keys.cnv in query.cells.obsm:
        yield _picture("cnv", draw_cnv, query, query.labels, None)
    if query.record.get("history"):
        yield _picture("training", draw_training, query)


def evidence_figure(query: Plotted, checked: Checked) -> Picture:
    """Draw the labels' markers."""
    return _picture("evidence", draw_evidence, query, checked)


def _draw_clusters(canvas: Canvas, clusters: pd.Categorical, positions: Positions) -> None:
    # From the far end of a long palette, or they would look like the types.
    colors = dict(zip(clusters.categories, cycle(palette(N_CLUSTER_COLORS)[::-1]), strict=False))
    with panels(canvas, [PANEL_INCHES], PANEL_INCHES) as [ax]:
        embedded(ax, "Cluster", positions, clusters, colors)


def _picture(kind: str, draw: Callable[..., object], *arguments: object) -> Picture:
    from matplotlib.figure import Figure

    figure, png = Figure(), BytesIO()
    draw(figure, *arguments)
    figure.savefig(png, format="png", dpi=DPI, transparent=False, metadata={"Software": None})
    return Picture(kind, b64encode(png.getvalue()).decode(), round(figure.get_figwidth() * PAGE_PIXELS_PER_INCH))

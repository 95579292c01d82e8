"""`sgt demo`: two transfers on data that need no download."""

import time
from pathlib import Path

from anndata import AnnData

from .. import datasets, metrics, tl
from .._keys import Keys
from ..pl._plotted import Plotted
from ..pl._positions import cell_positions
from ..pl._reliability import draw_reliability

KEYS = Keys()


def demo(figure: Path) -> None:
    """Label simulated ATAC cells from RNA and real mouse cells from human ones, print the outcome, and draw it."""
    # Without pyplot there is no backend to choose, and so no need of a display.
    from matplotlib.figure import Figure

    multiome, pancreas = datasets.simulate_multiome(), datasets.pancreas()
    transfers = {
        "RNA to ATAC, simulated data": (multiome["atac"], multiome["rna"]),
        "Human to mouse pancreas, real data": (pancreas.mouse, pancreas.human),
    }
    rows = {}
    for title, (query, reference) in transfers.items():
        print(title, flush=True)
        _transfer(query, reference)
        plotted = Plotted.find(query, KEYS.uns, "atac")
        rows[title] = plotted, cell_positions(plotted, None)
    canvas = Figure()
    draw_reliability(canvas, rows)
    canvas.savefig(figure, dpi=150)
    print(f"Wrote {figure}")


def _transfer(query: AnnData, reference: AnnData) -> None:
    """Hide the query's own labels, transfer the reference's, and print how they compare."""
    truth = query.obs.pop("cell_type")
    start = time.perf_counter()
    tl.transfer_labels(query, reference)
    seconds = time.perf_counter() - start

    labels, params = query.obs[KEYS.label], query.uns[KEYS.uns]["params"]
    known = truth.isin(labels.cat.categories)
    shares = query.obs[KEYS.reliability].value_counts(normalize=True, sort=False)
    found = labels.value_counts().loc[lambda counts: counts > 0]
    lines = [
        f"{query.n_obs:,} cells labelled in {seconds:.1f} s by {params['method']}, on {params['backend']}",
        f"accuracy {metrics.accuracy(truth[known], labels[known]):.1%} on the {known.sum():,} cells of known types",
        ", ".join(f"{share:.0%} {level}" for level, share in shares.items()),
        *(f"{count:>6,}  {label}" for label, count in found.items()),
    ]
    print(*(f"  {line}" for line in lines), sep="\n", end="\n\n")

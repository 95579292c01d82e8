"""`sgt demo`: two transfers on data that need no download."""

import time
from pathlib import Path

from anndata import AnnData

from .. import datasets, metrics, tl
from .._keys import Keys
from ..pl._layout import cell_positions
from ..pl._legend import fit_legends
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
    canvas = Figure()
    for axes, (title, (query, reference)) in zip(canvas.subplots(len(transfers), 2), transfers.items(), strict=True):
        print(title, flush=True)
        _transfer(query, reference)
        draw_reliability(axes, query, KEYS, *cell_positions(query, None, KEYS, None))
        axes[0].set_title(title)
    fit_legends(canvas, len(transfers))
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

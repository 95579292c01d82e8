"""The query by label and by reliability."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from anndata import AnnData

from .._keys import RELIABILITY_COLORS, Keys
from .._read import find_query
from ._colors import category_colors
from ._layout import Points, cell_positions
from ._legend import fit_legends
from ._scatter import scatter
from ._show import show_or_return

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from mudata import MuData


def reliability(
    query: "AnnData | MuData",
    *,
    key: str = "sgt",
    basis: str | None = None,
    query_mod: str = "atac",
    show: bool | None = None,
) -> "list[Axes] | None":
    """Plot the query's cells twice: by transferred label, and by whether that label can be trusted.

    Parameters
    ----------
    query
        Cells labelled by `transfer_labels` or `predict`.
    key
        The `key_added` of that call.
    basis
        An embedding in `obsm`, with or without its `X_`. `None` takes the UMAP if there is one, and otherwise lays out
        the joint embedding by a quick t-SNE, which is not stored.
    query_mod
        The query's modality in a MuData. Its own embeddings come before those of the whole.
    show
        Whether to show the figure. `None` follows `scanpy.settings.autoshow`.

    Returns
    -------
    The two axes, if the figure is not shown.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> by_label, by_reliability = sgt.pl.reliability(mouse, show=False)
    >>> by_label.figure.savefig("reliability.pdf", dpi=300)
    """
    import matplotlib.pyplot as plt

    adata, mdata = find_query(query, query_mod)
    keys = Keys(key)
    for column in (keys.label, keys.reliability):
        if column not in adata.obs:
            raise KeyError(
                f"The query has no `obs[{column!r}]`. Run `sgt.tl.transfer_labels` first; "
                "if it was given `key_added`, pass that as `key`."
            )
    if adata.n_obs == 0:
        raise ValueError("The query has no cells to plot.")
    points, basis = cell_positions(adata, mdata, keys, basis)
    figure, axes = plt.subplots(1, 2)
    draw_reliability(axes, adata, keys, points, basis)
    fit_legends(figure)
    return show_or_return([*axes], show)


def draw_reliability(axes: "Sequence[Axes]", query: AnnData, keys: Keys, points: Points, basis: str) -> None:
    """Draw the two panels on the given axes."""
    by_label, by_reliability = axes
    scatter(by_label, points, basis, query.obs[keys.label], category_colors(query, keys.label))
    by_label.set_title("Transferred label")
    scatter(by_reliability, points, basis, query.obs[keys.reliability], RELIABILITY_COLORS)
    by_reliability.set_title("Reliability")

"""Fit a model that labels further cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from .._read import find_sides

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from anndata import AnnData
    from mudata import MuData

    from .._match import GenomeLike
    from .._public_model import Model
    from .._recipe import Recipe


def fit(
    query: AnnData | MuData,
    reference: AnnData | MuData | None = None,
    *,
    label_key: str = "cell_type",
    method: Literal["auto", "scgcn", "hyganno"] = "auto",
    recipe: Literal["tuned", "published"] | Recipe = "tuned",
    network: Literal["gcn", "gat", "sage", "chebyshev", "gwnn", "hyperbolic"] = "gcn",
    genome: GenomeLike | None = None,
    reference_mod: str = "rna",
    query_mod: str = "atac",
    query_kind: Literal["expression", "activity", "peaks"] | None = None,
    layer: str | None = None,
    reference_layer: str | None = None,
    batch_key: str | None = None,
    reference_batch_key: str | None = None,
    gene_key: str | None = None,
    reference_gene_key: str | None = None,
    orthologs: pd.DataFrame | None = None,
    use_rep: str | None = None,
    activity: AnnData | None = None,
    progress: bool = True,
    device: str = "auto",
    backend: Literal["auto", "dgl", "torch"] = "auto",
    rng: int | np.random.Generator | None = 0,
) -> Model:
    """Train a model on a bounded sample of both sides, and write nothing.

    The parameters are those of :func:`transfer_labels`. The published recipe has no model.

    Returns
    -------
    A :class:`~scgraphtransfer.Model` for :func:`predict`.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> model = sgt.tl.fit(mouse, human)
    """
    arguments = locals().copy()
    from .._fit import Options, make_plan
    from .._runtime import Runtime
    from .._transfer import fit_model

    options = Options.among(arguments)
    if options.is_published:
        raise ValueError(
            "The published recipe trains on all cells and has no model for others. Pass it to `transfer_labels`, or "
            "fit with the default recipe."
        )
    sides = find_sides(query, reference, reference_mod=reference_mod, query_mod=query_mod)
    runtime = Runtime.from_options(device=device, backend=backend, rng=rng, progress=progress)
    return fit_model(make_plan(*sides, options), runtime)[0]

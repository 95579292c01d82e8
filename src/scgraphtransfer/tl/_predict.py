"""Label cells with a fitted model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from .._keys import Keys
from .._public_model import Model
from .._read import Container, find_query, find_side, read_queries
from .._write import check_writable, copied, write_query

if TYPE_CHECKING:
    from anndata import AnnData
    from mudata import MuData


def predict(
    query: AnnData | MuData,
    model: Model,
    *,
    reference_mod: str = "rna",
    query_mod: str = "atac",
    query_kind: Literal["expression", "activity", "peaks"] | None = None,
    layer: str | None = None,
    batch_key: str | None = None,
    gene_key: str | None = None,
    activity: AnnData | None = None,
    progress: bool = True,
    device: str = "auto",
    backend: Literal["auto", "dgl", "torch"] = "auto",
    key_added: str = "sgt",
    copy: bool = False,
) -> AnnData | MuData | None:
    """Label the cells that a model was fitted on, or a later sample of the same kind.

    The sample may have its genes in another order, its own peaks, and a batch shift. It may also be sorted, or hold
    types that the fitted cells lacked. It is read a chunk at a time.

    Parameters
    ----------
    query
        The cells to label. If the model was fitted with `use_rep`, they need that embedding too, in the same space.
    model
        From :func:`fit` or :meth:`scgraphtransfer.Model.load`.
    reference_mod, query_mod
        The modalities of a MuData. `reference_mod` is that of genes, for a model of a multiome.
    query_kind
        As in :func:`transfer_labels`. By default that of the fit, and it is an error if the data clearly say otherwise.
    layer, batch_key, gene_key
        As in :func:`transfer_labels`. By default, those of the fit, if these cells have them.
    activity
        Your own gene activity, if and only if the model was fitted with one.
    progress, device, backend, key_added, copy
        As in :func:`transfer_labels`.

    Returns
    -------
    A copy if `copy=True`. The fields that :func:`transfer_labels` sets in the query are set.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> later = mouse[::2].copy()
    >>> sgt.tl.predict(later, sgt.tl.fit(mouse[1::2], human))
    """
    from .._runtime import Runtime
    from .._transfer import apply_model

    if not isinstance(model, Model):
        raise TypeError(f"`model` must come from `sgt.tl.fit` or `sgt.Model.load`, but got {type(model).__name__}.")
    params = model.params
    if params["activity"] != (activity is not None):
        raise ValueError(
            f"The model was fitted {'with' if params['activity'] else 'without'} `activity`, and so must be used "
            f"{'with that of these cells' if params['activity'] else 'without it'}."
        )
    query = copied(query) if copy else query
    if any(branch.modality for branch in model._branches):
        container = find_side(query, reference_mod, query_mod)
        if not container.is_multiome:
            raise ValueError("The model was fitted on a multiome, and so needs a MuData with both modalities.")
    else:
        adata, parent = find_query(query, query_mod)
        container = Container([adata], parent)
    check_writable(container, key_added)

    first = container.modalities[0]
    layers = ["X", *first.layers] + ["raw"] * (first.raw is not None)
    columns = [*first.obs, *container.target.obs, *(() if container.parent is None else container.parent.obs)]

    def as_in_fit(name: str, available: list[str]) -> str | None:
        return params[name] if name in params and params[name] in available else None

    queries = read_queries(
        container,
        layer=layer or as_in_fit("layer", layers),
        gene_key=gene_key or as_in_fit("gene_key", [*first.var]),
        batch_key=batch_key or as_in_fit("batch_key", columns),
        use_rep=params.get("use_rep"),
        activity=activity,
        kind=query_kind,
        likely_kind=params.get("query_kind"),
        prefer_genes=query_kind is None and params.get("query_kind", "peaks") != "peaks",
    )
    if {queries[-1].kind, params.get("query_kind")} == {"expression", "activity"}:
        raise ValueError(
            f"The model was fitted on gene {params['query_kind']}, but these cells hold gene {queries[-1].kind}. Fit a "
            f"model on a query of this kind or, if they were misjudged, pass `query_kind={params['query_kind']!r}`."
        )
    seed = params.get("internal_seed", params["seed"])  # Older files hold only the internal one.
    runtime = Runtime.start(device=device, backend=backend, seed=seed, progress=progress)
    write_query(container, apply_model(model, container, queries, runtime), Keys(key_added))
    return query if copy else None

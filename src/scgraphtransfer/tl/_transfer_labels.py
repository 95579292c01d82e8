"""Label a query from a reference."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from .._keys import Keys
from .._read import find_sides
from .._write import check_writable, copied, takes_embedding, write_query, write_reference

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from anndata import AnnData
    from mudata import MuData

    from .._match import GenomeLike
    from .._recipe import Recipe


def transfer_labels(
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
    key_added: str = "sgt",
    copy: bool = False,
) -> AnnData | MuData | None:
    """Label scATAC-seq or scRNA-seq cells with the cell types of a reference.

    This is :func:`fit`, then :func:`predict`. It also embeds the reference.

    Parameters
    ----------
    query
        The cells to label, with expression, peaks or gene activity. Alone, a MuData that holds both the reference and
        the query. Before a `reference`, a MuData is a multiome, and each cell gets one label from both modalities.
    reference
        Labelled cells or bulk profiles, with genes or peaks. A MuData is a multiome, whose peaks are a bridge to those
        of the query.
    label_key
        The column of labels, in the reference's `.obs` or else in that of its MuData.
    method
        `"auto"` takes HyGAnno for peaks or gene activity, and scGCN for expression. scGCN takes any query.
    recipe
        `"published"` reproduces the authors' programs. A :class:`~scgraphtransfer.Recipe` changes any setting.
    network
        The kind of graph layer.
    genome
        Where genes lie, if one side has genes and the other peaks: a build (`"hg38"`, `"hg19"`, `"mm10"`, `"mm39"`), a
        GTF or GFF3 file, or a DataFrame with the columns `gene`, `chrom`, `start` (0-based), `end` and `strand`. By
        default, the build that the data's metadata names or that the peaks fit.
    reference_mod, query_mod
        The modalities of a MuData. In a multiome, those of genes and of peaks.
    query_kind
        What the query's values are. By default the data decide, which for gene activity takes all genes rather than a
        selection. Of a matrix with both genes and peaks, it also says which to use.
    layer, reference_layer
        The matrix to read: a layer, `"X"` or `"raw"`. By default, the first usable of `layers["counts"]`, `X` and
        `.raw`.
    batch_key, reference_batch_key
        `.obs` columns of samples, whose shifts are removed. Each sample of the query is judged by itself.
    gene_key, reference_gene_key
        `.var` columns of gene names, if those that are found are not the ones to use.
    orthologs
        Two columns of paired genes. Human and mouse are paired without it.
    use_rep
        A key of the query's `.obsm`: your own embedding, in which its cells find their neighbours. For ATAC, labels
        also rest on the built-in one.
    activity
        Your own gene activity of a query of peaks, for example from :func:`~scgraphtransfer.pp.gene_activity`.
    progress
        Whether to show a bar for long work.
    device
        `"cpu"` or a CUDA device. `"auto"` takes CUDA if there is one.
    backend
        What passes messages. `"auto"` takes DGL if it loads and supports the device.
    rng
        A seed or a generator. On the same machine, `uns["sgt"]["params"]["seed"]` repeats the run.
    key_added
        Replaces `sgt` in the names of all fields.
    copy
        Whether to return a labelled copy of `query`, and change nothing that was passed.

    Returns
    -------
    A copy if `copy=True`. These fields are set in the query:

    `obs["sgt_label"]`
        The best known type, in the reference's order and colours.
    `obs["sgt_confidence"]`
        The probability that this label is right. It is below 0.5 for an unknown cell.
    `obs["sgt_novelty"]`
        From 0 to 1; high where the cell resembles no reference type.
    `obs["sgt_reliability"]`
        `confident`, `ambiguous` or `unknown`.
    `obs["sgt_confident_label"]`
        The label where it is confident.
    `obs["sgt_modalities_agree"]`
        In a multiome, whether RNA and ATAC alone would give the same label.
    `obsm["sgt_probabilities"]`
        Cells by classes: the chance of each, if the cell is of a known type.
    `obsm["sgt_markers"]`
        Cells by the types' marker genes, for :func:`evidence`. The last column is 0 for cells that were not read.
    `obsm["X_sgt"]`
        The joint embedding. The reference gets it too, unless it is a view. One that is itself a labelled query gets it
        as `X_sgt_reference`.
    `obsp["sgt_connectivities"]`
        The query's cell graph.
    `obsm["sgt_density"]`, `obsm["sgt_weight"]`, `obsm["sgt_anchors"]`
        Cells by classes: links to each reference type.
    `varm["sgt_peak_weights"]`
        Peaks by classes, for a query of peaks.
    `uns["sgt"]`
        The `classes`, `params`, `inputs`, loss `history`, `diagnostics`, `markers`, `versions` and `run_id`.

    Examples
    --------
    >>> mdata = sgt.datasets.simulate_multiome()
    >>> sgt.tl.transfer_labels(mdata)
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    """
    arguments = locals().copy()
    from .._fit import Options, make_plan
    from .._runtime import Runtime
    from .._transfer import apply_model, embed_reference, fit_model, transfer_published

    options = Options.among(arguments)
    query = copied(query) if copy else query
    query_side, reference_side = find_sides(query, reference, reference_mod=reference_mod, query_mod=query_mod)
    check_writable(query_side, key_added)
    runtime = Runtime.from_options(device=device, backend=backend, rng=rng, progress=progress)
    plan = make_plan(query_side, reference_side, options)

    embeds_reference = (reference is None or not copy) and takes_embedding(reference_side)
    if options.is_published:
        result, embedding = transfer_published(plan, runtime)
    else:
        model, fits = fit_model(plan, runtime)
        result = apply_model(model, query_side, plan.queries, runtime, [fit.aligned for fit in fits])
        if embeds_reference:
            embedding = embed_reference(plan, fits, reference_side)

    write_query(query_side, result, Keys(key_added))
    if embeds_reference:
        write_reference(reference_side, embedding, result.record["run_id"], Keys(key_added))
    return query if copy else None

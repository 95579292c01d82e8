"""Hand a result over to DGL."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from .._keys import Keys
from .._read import find_result
from ._labelled import label_codes

if TYPE_CHECKING:
    from anndata import AnnData
    from dgl import DGLGraph
    from mudata import MuData


def to_dgl(query: AnnData | MuData, *, key: str = "sgt", query_mod: str = "atac") -> DGLGraph:
    """Return the query's cell graph, with its embedding and labels.

    Parameters
    ----------
    query
        Cells labelled by :func:`transfer_labels` or :func:`predict`.
    key
        The `key_added` of that call.
    query_mod
        The query's modality in a MuData.

    Returns
    -------
    A graph with a node for each cell, and an edge each way between neighbours. Its `ndata` holds `feat` (the
    embedding), `label`, `probabilities`, `confidence` and `novelty`. `label` is a position in
    `uns["sgt"]["classes"]`, or -1 for a cell without one. Labels of your own are numbered on from there, in the order
    of their categories, or in natural order if the column is not categorical.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> sgt.tl.transfer_labels(mouse, human)
    >>> graph = sgt.tl.to_dgl(mouse)  # doctest: +SKIP
    """
    import torch

    from .._graph import dgl_graph

    keys = Keys(key)
    data, _ = find_result(query, keys, query_mod)
    try:
        graph = dgl_graph(csr_array(data.obsp[keys.connectivities]))
    except ImportError as error:
        raise ImportError(
            f"`to_dgl` needs DGL ({error}). The manual's page on installation says how to add it. The same graph is "
            f"in `obsp[{keys.connectivities!r}]`."
        ) from error
    fields = {
        "feat": data.obsm[keys.embedding],
        "label": label_codes(data, keys)[0],
        "probabilities": data.obsm[keys.probabilities],
        "confidence": data.obs[keys.confidence],
        "novelty": data.obs[keys.novelty],
    }
    graph.ndata.update({name: torch.tensor(np.asarray(values)) for name, values in fields.items()})
    return graph

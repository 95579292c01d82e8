"""Express a data set in the genes of another species."""

import pandas as pd
from anndata import AnnData
from scipy.sparse import csr_matrix

from .._logging import logger
from .._match import Genes, examples, translate_genes
from .._read import read_side


def map_orthologs(
    adata: AnnData, orthologs: pd.DataFrame | None = None, *, layer: str | None = None, gene_key: str | None = None
) -> AnnData:
    """Replace each gene by its orthologs in another species.

    A gene of the other species gets the summed counts of its orthologs: human INS gets those of mouse Ins1 and Ins2,
    and the other way round both get those of INS. Genes without an ortholog are dropped.
    Label transfer does not need this step, as it pairs orthologs itself.

    Parameters
    ----------
    adata
        Cells by genes.
    orthologs
        A table of two columns in either order, with a pair of symbols or Ensembl ids in each row.
        By default, the bundled table maps human genes to mouse and mouse genes to human.
    layer
        The matrix to map. By default, the first usable of `layers["counts"]`, `X` and `.raw`.
    gene_key
        The `.var` column of gene names, where they are not found automatically.

    Returns
    -------
    A new AnnData with a copy of `obs`, and the genes that each new one came from in `var["orthologs"]`.
    Its `X` is on the linear scale: normalised values are turned back into counts where that is possible.

    Examples
    --------
    >>> human, mouse = sgt.datasets.pancreas()
    >>> "INS" in sgt.pp.map_orthologs(mouse).var_names
    True
    """
    side = read_side(adata, role="data", layer=layer, gene_key=gene_key)
    if not isinstance(side.features, Genes):
        raise ValueError(f"Only genes have orthologs, but the features are peaks: {examples(adata.var_names)}.")
    translation = translate_genes(side.features, orthologs)
    source, target = translation.matrix.nonzero()
    logger.info("orthologs: mapped %d of %d genes to %d", len(set(source)), len(side.features), len(translation.names))
    sources = pd.Series(side.features.names[source]).groupby(target).agg(", ".join)
    var = pd.DataFrame({"orthologs": sources.to_numpy()}, index=translation.names)
    return AnnData(csr_matrix(side.counts.times(translation.matrix)), obs=adata.obs.copy(), var=var)

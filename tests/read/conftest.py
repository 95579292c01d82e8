import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from scipy.sparse import csr_matrix

from scgraphtransfer._match import bundled_genome


@pytest.fixture
def counts():
    """Cells of unequal depth by genes of unequal abundance. The first cell is empty."""
    rng = np.random.default_rng(0)
    counts = rng.poisson(np.outer(rng.lognormal(0, 0.5, 300), rng.lognormal(-1.5, 1.5, 400))).astype(np.float32)
    counts[0] = 0
    return counts


@pytest.fixture
def human():
    genome = bundled_genome("hg38")
    return genome.genes.take(np.flatnonzero(genome.coding)[:400])


@pytest.fixture
def rna(counts, human):
    obs = pd.DataFrame({"cell_type": ["T", "B", "NK"] * 100}, index=[f"cell{i}" for i in range(300)])
    return AnnData(csr_matrix(counts), obs=obs, var=pd.DataFrame(index=human.names))


@pytest.fixture
def atac(rna):
    var = pd.DataFrame(index=[f"chr1:{i * 1000}-{i * 1000 + 500}" for i in range(400)])
    return AnnData(rna.X.copy(), obs=rna.obs[[]], var=var)

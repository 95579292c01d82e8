import pytest

import scgraphtransfer as sgt
from benchmarks.tasks import load_task

from .checks import Pair


@pytest.fixture(scope="session")
def pancreas():
    return sgt.datasets.pancreas()


@pytest.fixture(scope="session")
def rna(pancreas):
    """Human cells, from other donors."""
    human = pancreas.human
    is_query = human.obs["donor"].isin(["human1", "human2"]).to_numpy()
    return Pair(human[is_query][::2].copy(), human[~is_query][::2].copy())


@pytest.fixture(scope="session")
def species(pancreas, rna):
    """Mouse cells, from human ones."""
    return Pair(pancreas.mouse[::4].copy(), rna.reference)


@pytest.fixture(scope="session")
def simulated():
    """Peaks on hg38, from the genes of the same cells."""
    multiome = sgt.datasets.simulate_multiome(300, n_genes=800, n_peaks=5000, n_types=4, atac_depth=3000)
    return Pair(multiome["atac"].copy(), multiome["rna"].copy())


@pytest.fixture(scope="session")
def blood(shared):
    """Real peaks on hg19, from the genes of another study."""
    task = load_task(shared / "benchmark", "blood_atac_small")
    task.query.obs["cell_type"] = task.truth
    return Pair(task.query, task.reference)


@pytest.fixture(params=["simulated", pytest.param("blood", marks=pytest.mark.slow)])
def atac(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["rna", "simulated"])
def pair(request):
    """A query of genes, and one of peaks."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["query", "reference"])
def side(request):
    return request.param

import pytest

import scgraphtransfer as sgt
from scgraphtransfer._read import _query


@pytest.fixture(scope="package")
def multiome():
    return sgt.datasets.simulate_multiome(1200, n_genes=600, n_peaks=4000, n_types=4)


@pytest.fixture(scope="package", params=["rna", "atac"])
def modality(request):
    return request.param


@pytest.fixture(scope="package")
def models(multiome):
    reference = multiome["rna"][:400].copy()
    return {name: sgt.tl.fit(multiome[name][400:800].copy(), reference, device="cpu") for name in ("rna", "atac")}


@pytest.fixture
def model(models, modality):
    return models[modality]


@pytest.fixture
def later(multiome, modality):
    """Cells that neither side of the fit holds."""
    return multiome[modality][800:].copy()


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(_query, "CHUNK_CELLS", 70)

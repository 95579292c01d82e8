import numpy as np
import pytest

from scgraphtransfer import datasets


@pytest.mark.parametrize(
    ("species", "n_cells", "markers"),
    [("human", 2142, ["INS", "GCG", "SST"]), ("mouse", 1886, ["Ins1", "Gcg", "Sst"])],
)
def test_counts_and_labels_belong_together(species, n_cells, markers):
    adata = getattr(datasets.pancreas(), species)
    assert adata.n_obs == n_cells
    np.testing.assert_array_equal(adata.X.data, adata.X.data.round())
    means = adata[:, markers].to_df().groupby(adata.obs["cell_type"], observed=True).mean()
    assert means.idxmax().tolist() == ["beta", "alpha", "delta"]


def test_a_type_has_one_name_in_both_species():
    human, mouse = datasets.pancreas()
    assert set(mouse.obs["cell_type"]) - set(human.obs["cell_type"]) == {"B cell", "immune other"}

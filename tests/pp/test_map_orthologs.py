import anndata as ad
import numpy as np
import pandas as pd
import pytest

from scgraphtransfer.pp import map_orthologs


def one_cell(**counts):
    return ad.AnnData(np.array([list(counts.values())]), var=pd.DataFrame(index=list(counts)))


def counts_of(adata):
    return adata.to_df().iloc[0].to_dict()


def test_mouse_to_human(tmp_path):
    mapped = map_orthologs(one_cell(Ins1=1, Ins2=2, Gcg=4, Trp53=8, nothing=16))
    assert counts_of(mapped) == {"GCG": 4, "INS": 3, "TP53": 8}
    mapped.write_h5ad(tmp_path / "mapped.h5ad")
    assert ad.read_h5ad(tmp_path / "mapped.h5ad").var["orthologs"].tolist() == ["Gcg", "Ins1, Ins2", "Trp53"]


def test_human_to_mouse():
    assert counts_of(map_orthologs(one_cell(INS=1, ENSG00000141510=2))) == {"Ins1": 1, "Ins2": 1, "Trp53": 2}


@pytest.mark.parametrize("columns", [["fish", "human"], ["human", "fish"]])
def test_own_table_in_either_order(columns):
    table = pd.DataFrame({"fish": ["sox2", "sox2", "ins", None], "human": ["SOX2", "SOX2", "INS", "GCG"]})
    assert counts_of(map_orthologs(one_cell(sox2=1, ins=2, gcga=3), table[columns])) == {"INS": 2, "SOX2": 1}


def test_unusable_input():
    with pytest.raises(ValueError, match=r"\('gcga'\) are neither human nor mouse. Pass `orthologs`"):
        map_orthologs(one_cell(gcga=1))
    with pytest.raises(ValueError, match=r"None of the genes \('gcga'\) is in `orthologs`"):
        map_orthologs(one_cell(gcga=1), pd.DataFrame({"a": ["x"], "b": ["y"]}))
    with pytest.raises(ValueError, match="the features are peaks"):
        map_orthologs(one_cell(chr1_1_2=1))

"""How genes are named."""

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import scgraphtransfer as sgt
from scgraphtransfer._match import bundled_genome

from .checks import Pair, accuracy, assert_close, assert_refused, assert_same, note, quietly, transfer


def ids_of(build):
    genes = bundled_genome(build).genes
    return pd.Series(genes.ids, genes.names).loc[lambda ids: ~ids.index.duplicated(keep=False)]


def with_ids(adata, build):
    return adata[:, adata.var_names.isin(ids_of(build).index)].copy()


@pytest.fixture(scope="module")
def named(rna):
    """Only genes whose ids are known."""
    return Pair(with_ids(rna.query, "hg38"), with_ids(rna.reference, "hg38"))


def ids(adata, build="hg38"):
    adata.var_names = ids_of(build)[adata.var_names].tolist()


def versioned_ids(adata):
    ids(adata)
    adata.var_names = [f"{name}.{i % 12 + 1}" for i, name in enumerate(adata.var_names)]


def cellxgene(adata):
    adata.var["feature_name"] = pd.Categorical(adata.var_names)
    ids(adata)


def cell_ranger(adata):
    adata.var["gene_ids"] = ids_of("hg38")
    adata.var["feature_types"] = "Gene Expression"


def in_a_column(adata):
    adata.var["Name of gene"] = adata.var_names
    adata.var_names = [str(i) for i in range(adata.n_vars)]


def lower_case(adata):
    adata.var_names = adata.var_names.str.lower()


def as_r_spells(adata):
    adata.var_names = adata.var_names.str.replace("-", ".")


def shuffled(adata):
    return adata[:, np.random.default_rng(0).permutation(adata.n_vars)].copy()


def duplicated(adata):
    """Share the counts of every third gene between two columns."""
    halves = sparse.csr_matrix(adata.X.toarray() // 2 * (np.arange(adata.n_vars) % 3 == 0))
    var = pd.DataFrame(index=[*adata.var_names, *adata.var_names[::3]])
    return ad.AnnData(sparse.hstack([adata.X - halves, halves[:, ::3]], format="csr"), adata.obs, var)


def made_unique(adata):
    adata = duplicated(adata)
    adata.var_names_make_unique()
    return adata


SPELLINGS = [ids, versioned_ids, cellxgene, cell_ranger, in_a_column, lower_case, as_r_spells]


@pytest.mark.parametrize("change", [*SPELLINGS, shuffled, duplicated, made_unique])
def test_one_side(named, side, change):
    result = transfer(*named.changed(side, change))
    assert_same(result, named.clean)
    assert note(result, "genes") == note(named.clean, "genes")


def test_ids_on_both_sides(named):
    query, reference = named.changed("query", versioned_ids)
    ids(reference)
    assert_same(transfer(query, reference), named.clean)


@pytest.mark.parametrize("change", [versioned_ids, lower_case, shuffled, made_unique])
def test_reference_for_peaks(simulated, change):
    pair = Pair(simulated.query, with_ids(simulated.reference, "hg38"))
    assert_same(transfer(*pair.changed("reference", change)), pair.clean)


def test_outdated_symbols(rna):
    """The published data has the symbols of 2016."""
    newer = {"CTGF": "CCN2", "CYR61": "CCN1", "SEPT4": "SEPTIN4", "SDPR": "CAVIN2", "PTRF": "CAVIN1", "IL8": "CXCL8"}
    query, reference = rna.copies()
    assert query.var_names.isin(list(newer)).sum() >= 3
    query.var_names = [newer.get(name, name) for name in query.var_names]
    assert_same(transfer(query, reference), rna.clean)
    assert note(query, "genes") == note(rna.clean, "genes")


def test_only_ids_have_versions(rna):
    query, reference = (adata[:, :500].copy() for adata in rna.copies())
    query.var_names = ["AL627309.1", *query.var_names[1:]]
    reference.var_names = ["AL627309.5", *reference.var_names[1:]]
    without = transfer(query[:, 1:].copy(), reference[:, 1:].copy())
    assert note(transfer(query, reference), "genes") == note(without, "genes")


def test_gene_keys(rna):
    query, reference = rna.copies()
    for adata, column in ((query, "ours"), (reference, "theirs")):
        adata.var[column] = adata.var_names
    query.var_names = query.var_names[::-1]
    assert_same(transfer(query, reference, gene_key="ours", reference_gene_key="theirs"), rna.clean)
    assert_refused("`reference_gene_key='ours'` is not a column.*'theirs'", query, reference, reference_gene_key="ours")


@pytest.mark.parametrize("spell", [lambda adata: ids(adata, "mm10"), shuffled, lower_case])
def test_mouse_from_human(species, spell):
    pair = Pair(with_ids(species.query, "mm10"), species.reference)
    assert accuracy(pair.clean) > 0.85
    assert_same(transfer(*pair.changed("query", spell)), pair.clean)


def test_orthologs_mapped_beforehand(species):
    query, reference = species.copies()
    assert_close(transfer(sgt.pp.map_orthologs(query), reference), species.clean)


@pytest.mark.parametrize("columns", [["fish", "human"], ["human", "fish"]])
def test_own_orthologs(rna, columns):
    query, reference = rna.copies()
    table = pd.DataFrame({"human": query.var_names, "fish": [f"zgc:{i}" for i in range(query.n_vars)]})[columns]
    query.var_names = table["fish"].tolist()
    assert_refused("share only 0 genes.*pass `orthologs`", query, reference)
    assert_same(transfer(query, reference, orthologs=table), rna.clean)
    assert_same(transfer(sgt.pp.map_orthologs(query, orthologs=table), reference), rna.clean)


def panel(reference, n_genes):
    """Choose each type's best markers in turn, as the makers of a panel do."""
    values = reference.to_df()
    means = np.log1p(values.div(values.sum(axis=1), axis=0) * 1e4).groupby(reference.obs["cell_type"], observed=True)
    lead = means.mean() - means.mean().mean()
    return lead.rank(axis=1, ascending=False).min().nsmallest(n_genes).index


def test_panel_of_a_hundred_genes(rna, side):
    assert_close(transfer(*rna.changed(side, lambda adata: adata[:, panel(rna.reference, 100)].copy())), rna.clean)


def test_too_few_genes(rna):
    query, reference = rna.copies()
    assert_refused("share only 19 genes.*reference has 'AADAC'.*query has 'ABCA1'", query[:, 1:20].copy(), reference)
    assert accuracy(transfer(query[:, panel(reference, 20)].copy(), reference)) > 0.7


def test_antibodies_are_left_out(rna):
    query, reference = rna.copies()
    query.var["feature_types"] = "Gene Expression"
    antibodies = query[::-1, :20].copy()
    antibodies.obs_names, antibodies.var["feature_types"] = query.obs_names, "Antibody Capture"
    with quietly():
        both = ad.concat([query, antibodies], axis=1)
    assert_same(transfer(both, reference), rna.clean)

"""ATAC cells get their labels whatever the sample is made of, however deep it is, and also as gene activity."""

import anndata as ad
import numpy as np
import pytest
from scipy.sparse import csr_matrix, diags

import scgraphtransfer as sgt
from benchmarks import variations as vary
from benchmarks.tasks import load_task
from benchmarks.trials import transfer as run
from tests.tl.inputs.checks import Pair, accuracy, assert_refused, assert_same, mudata_of, quietly, transfer

pytestmark = pytest.mark.filterwarnings("ignore:The transfer is in doubt")

RIBOSOMAL = [f"RP{part}{number}" for part in "LS" for number in range(2, 32)]


@pytest.fixture(scope="module")
def simulated():
    whole = sgt.datasets.simulate_multiome(1400, n_genes=2000, n_peaks=12_000, n_types=5)
    return Pair(whole["atac"][600:].copy(), whole["rna"][:600].copy())


@pytest.fixture(scope="module")
def by_size(simulated):
    return simulated.query.obs["cell_type"].value_counts().index


@pytest.fixture(scope="module")
def activity(simulated):
    return Pair(sgt.pp.gene_activity(simulated.query), simulated.reference)


def of_type(adata, label):
    return adata[adata.obs["cell_type"] == label].copy()


def bare(adata):
    return ad.AnnData(adata.X.copy(), obs=adata.obs[["cell_type"]], var=adata.var[[]])


def right(task, **options):
    return (run(task, 0, **options)["label"].astype(str) == task.truth).mean()


@pytest.mark.parametrize("rank", range(4))
def test_a_query_of_one_type(simulated, by_size, rank):
    assert accuracy(transfer(of_type(simulated.query, by_size[rank]), simulated.reference.copy())) > 0.9


@pytest.mark.parametrize("rank", range(3))
def test_a_model_finds_a_type_that_its_query_lacked(simulated, by_size, rank, tmp_path):
    query, reference = simulated.copies()
    is_new = query.obs["cell_type"] == by_size[rank]
    sgt.tl.fit(query[~is_new], reference).save(tmp_path / "model")
    model = sgt.Model.load(tmp_path / "model")
    assert accuracy(sgt.tl.predict(query[is_new], model, copy=True)) > 0.9
    assert accuracy(sgt.tl.predict(query, model, copy=True)[is_new]) > 0.7


def test_one_type_in_each_batch(simulated):
    assert accuracy(transfer(*simulated.copies(), batch_key="cell_type")) >= accuracy(simulated.clean) - 0.02


@pytest.mark.parametrize("seed", range(3))
def test_peaks_near_few_genes_are_read_by_contrast(seed):
    """Their average leans toward some type by chance, which must not name every cell."""
    whole = sgt.datasets.simulate_multiome(400, n_genes=10_000, n_peaks=60_000, n_types=4, atac_depth=20_000, rng=seed)
    ends = whole["atac"].var_names.str.extract(r"-(\d+)")[0].astype(int)
    assert accuracy(transfer(whole["atac"][:, ends.between(2e6, 5e6).to_numpy()].copy(), whole["rna"].copy())) > 0.75


def test_a_good_embedding_helps_whatever_its_origin_and_constant_columns(simulated):
    query, reference = simulated.copies()
    query = vary.thin(query, 300)
    plain, codes = transfer(query.copy(), reference), query.obs["cell_type"].cat.codes
    embedding = np.eye(5)[codes] + np.random.default_rng(0).normal(1e4, 0.1, (query.n_obs, 5))
    query.obsm["X_own"] = np.column_stack([embedding, np.full(query.n_obs, 0.1)])
    assert accuracy(transfer(query, reference, use_rep="X_own")) > accuracy(plain) + 0.05


def test_an_embedding_of_noise_costs_nothing(simulated):
    query, reference = simulated.copies()
    query.obsm["X_noise"] = np.random.default_rng(0).normal(size=(query.n_obs, 30))
    assert accuracy(transfer(query, reference, use_rep="X_noise")) >= accuracy(simulated.clean) - 0.03


@pytest.mark.slow
@pytest.mark.parametrize(("name", "label"), [("blood_atac", "NK"), ("cortex_atac", "Sst"), ("cortex_atac", "L4/5")])
def test_real_cells_that_dominate_their_sample(shared, name, label):
    task = load_task(shared / "benchmark", name)
    alone = vary.only_type(task, label)
    assert right(vary.own_peaks(alone, 0.45)) > 0.85
    assert right(alone) > 0.85
    assert right(vary.mostly_type(task, label, 0.9)) > 0.8


@pytest.mark.slow
def test_depth_does_no_harm(shared):
    task = load_task(shared / "benchmark", "forebrain_atac")
    deep = vary.deepened(task, 5000)
    assert right(deep) > right(task)
    assert (deep.query.obs["sgt_reliability"] == "unknown").mean() < 0.05


def test_gene_activity_is_a_query(activity):
    params = activity.clean.uns["sgt"]["params"]
    assert (params["query_kind"], params["method"]) == ("activity", "hyganno")
    assert accuracy(activity.clean) > max(0.8, accuracy(transfer(*activity.copies(), query_kind="expression")))


def test_gene_activity_is_known_without_its_mark_and_however_it_is_weighted(activity):
    query = bare(activity.query)
    weighted = query.X @ diags(np.random.default_rng(0).uniform(0.5, 2, query.n_vars))
    query.X = csr_matrix(diags(1e4 / np.ravel(weighted.sum(1))) @ weighted, dtype=np.float32)
    assert_same(transfer(query, activity.reference.copy()), activity.clean)


def test_imputed_gene_activity(activity):
    query = activity.query[:, activity.query.X.getnnz(0) > 0].copy()
    graph = activity.clean.obsp["sgt_connectivities"]
    query.X = (graph @ query.X).toarray() / np.ravel(graph.sum(1)).clip(min=1)[:, None]
    query.X += query.X.mean(0) / 10
    assert accuracy(transfer(query, activity.reference.copy(), layer="X")) > 0.8


def test_gene_activity_is_the_atac_of_a_multiome(simulated):
    whole = sgt.datasets.simulate_multiome(600, n_genes=600, n_peaks=4000, n_types=4)
    query = mudata_of(rna=whole["rna"][300:].copy(), atac=sgt.pp.gene_activity(whole["atac"][300:]))
    with quietly():
        sgt.tl.transfer_labels(query, whole["rna"][:300].copy())
    assert query.obs["sgt_modalities_agree"].mean() > 0.6


def with_genes(adata, rates):
    """Add genes with these mean counts, relative to that of the average gene."""
    adata = bare(adata[:, ~adata.var_names.isin([*RIBOSOMAL, "MALAT1"])])
    rates = rates | {f"silent{number}": 0 for number in range(10_000)}
    counts = np.random.default_rng(0).poisson(adata.X.mean() * np.array([*rates.values()]), (adata.n_obs, len(rates)))
    extra = ad.AnnData(csr_matrix(counts, dtype=np.float32), obs=adata.obs)
    extra.var_names = [*rates]
    return ad.concat([adata, extra], axis=1, merge="same")


@pytest.mark.parametrize(
    ("ribosomal", "others", "kind"),
    [
        (20, {"MALAT1": 5}, "expression"),
        (1, {"MALAT1": 300}, "expression"),
        (1, {"ALBUMIN": 300}, "expression"),
        (0, {"MALAT1": 0, "ALBUMIN": 300}, "expression"),
        (1, {"MALAT1": 5}, "activity"),
    ],
)
def test_abundant_transcripts_tell_expression_from_activity(simulated, ribosomal, others, kind):
    query = with_genes(simulated.reference[:200], dict.fromkeys(RIBOSOMAL, ribosomal) | others)
    assert sgt.tl.fit(query, simulated.reference).params["query_kind"] == kind


def test_values_that_could_be_either_kind_need_the_option(activity):
    query = bare(activity.query[:, activity.query.var_names != "MALAT1"])
    assert_refused("gene activity or expression.*`query_kind='activity'`", query, activity.reference.copy())
    model = sgt.tl.fit(query, activity.reference, query_kind="activity")
    assert accuracy(sgt.tl.predict(query, model, copy=True)) > 0.8


def test_two_sides_that_could_be_either_kind_need_no_option(activity):
    both = bare(activity.query[:, activity.query.var_names != "MALAT1"])
    assert accuracy(transfer(both[400:].copy(), both[:400].copy())) > 0.8


def test_a_model_refuses_the_other_kind_of_values(activity):
    model = sgt.tl.fit(activity.reference[:200], activity.reference)
    with pytest.raises(ValueError, match="fitted on gene expression, but these cells hold gene activity"):
        sgt.tl.predict(activity.query, model, copy=True)


def test_activity_is_compared_directly_with_a_reference_of_activity(activity):
    result = transfer(activity.query[400:].copy(), activity.query[:400].copy())
    assert result.uns["sgt"]["params"]["method"] == "scgcn"
    assert accuracy(result) > 0.8


@pytest.mark.parametrize(("kind", "message"), [("activity", "features are peaks"), ("atac", "must be one of")])
def test_a_kind_that_cannot_be_is_refused(simulated, kind, message):
    assert_refused(message, *simulated.copies(), query_kind=kind)


def test_the_kind_chooses_among_mixed_features():
    whole = sgt.datasets.simulate_multiome(400, n_genes=600, n_peaks=4000, n_types=4)
    mixed, reference = ad.concat([*whole.mod.values()], axis=1)[200:], whole["rna"][:200].copy()
    assert sgt.tl.fit(mixed, reference).params["query_kind"] == "peaks"
    model = sgt.tl.fit(mixed, reference, query_kind="expression")
    assert model.params["query_kind"] == "expression"
    assert sgt.tl.predict(mixed, model, copy=True).obs["sgt_label"].notna().all()

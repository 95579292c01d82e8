import numpy as np
import pytest

import scgraphtransfer as sgt
from benchmarks import variations
from benchmarks.tasks import Task, load_task


def task_of(query, reference):
    return Task("task", "", reference.copy(), query.copy(), query.obs["cell_type"].astype(str), None)


@pytest.fixture
def rna():
    """Real cells, from those of other donors."""
    human = sgt.datasets.pancreas().human
    is_query = human.obs["donor"].isin(["human1", "human2"]).to_numpy()
    return task_of(human[is_query], human[~is_query])


@pytest.fixture
def atac():
    multiome = sgt.datasets.simulate_multiome(1200, n_genes=800, n_peaks=5000, n_types=6, atac_depth=3000)
    return task_of(multiome["atac"][:600], multiome["rna"][600:])


@pytest.fixture
def blood(shared):
    return load_task(shared / "benchmark", "blood_atac")


@pytest.fixture(params=["rna", "atac", pytest.param("blood", marks=pytest.mark.slow)])
def task(request):
    return request.getfixturevalue(request.param)


def run(task):
    """Transfer, and tell for each cell whether its label is right, and its reliability."""
    sgt.tl.transfer_labels(task.query, task.reference, genome=task.genome)
    obs = task.query.obs
    return obs["sgt_label"].astype(str).to_numpy() == task.truth.to_numpy(), obs["sgt_reliability"].to_numpy()


def assert_in_doubt(task, cause):
    with pytest.warns(UserWarning, match=f"The transfer is in doubt.*{cause}") as caught:
        _, reliability = run(task)
    assert task.query.uns["sgt"]["diagnostics"]["warnings"].tolist() == [str(caught[0].message)]
    assert np.mean(reliability == "confident") < 0.1


def test_with_nothing_new_most_cells_are_confident_and_rightly_so(task):
    right, reliability = run(task)
    assert not len(task.query.uns["sgt"]["diagnostics"]["warnings"])
    assert np.mean(reliability == "unknown") < 0.05
    assert task.query.obs["sgt_novelty"].mean() < 0.15
    assert np.mean(reliability == "confident") > 0.55
    assert right[reliability == "confident"].mean() >= max(right.mean(), 0.88)
    assert task.query.obs["sgt_confidence"].mean() == pytest.approx(right.mean(), abs=0.12)


@pytest.mark.parametrize(
    ("task", "label"),
    [("rna", "ductal"), ("rna", "alpha"), pytest.param("blood", "B", marks=pytest.mark.slow)],
    indirect=["task"],
)
def test_a_type_that_the_reference_lacks_is_unknown(task, label):
    task = variations.without_type(task, label)
    _, reliability = run(task)
    new = (task.truth == label).to_numpy()
    assert np.mean(reliability[new] == "unknown") > 0.6
    assert np.mean(reliability[~new] == "unknown") < 0.1


def test_an_unknown_cell_has_a_low_confidence_and_absent_types_little_probability(rna):
    task = variations.without_type(variations.take(rna, np.flatnonzero(rna.truth != "delta")), "ductal")
    _, reliability = run(task)
    assert task.query.obs["sgt_confidence"][reliability == "unknown"].max() < 0.5
    absent = task.query.uns["sgt"]["classes"] == "delta"
    assert task.query.obsm["sgt_probabilities"][task.known][:, absent].mean() < 0.005


@pytest.mark.parametrize("n_cells", [1, 3, 200])
def test_sure_cells_stay_known_in_a_tiny_or_sorted_sample(rna, n_cells):
    model = sgt.tl.fit(rna.query, rna.reference)
    whole = sgt.tl.predict(rna.query, model, copy=True)
    sure = rna.query[(whole.obs["sgt_label"] == "beta") & (whole.obs["sgt_confidence"] > 0.97)][:n_cells]
    assert (sgt.tl.predict(sure, model, copy=True).obs["sgt_reliability"] == "unknown").mean() < 0.03


def test_doublets_are_seldom_confident(rna):
    task = variations.with_doublets(rna, 0.05)
    confident = run(task)[1] == "confident"
    assert confident[task.truth == "doublet"].mean() < 0.4 < 0.8 < confident[task.truth != "doublet"].mean()


def test_smoothed_values_are_no_surer_than_counts(rna):
    tasks = rna, variations.smoothed(rna)
    for task in tasks:
        run(task)
    counts, smoothed = (task.query.obs["sgt_confidence"].mean() for task in tasks)
    assert smoothed < counts


def test_shuffled_genes_are_a_failure(task):
    assert_in_doubt(variations.shuffled_genes(task), "feature names")


def test_the_warning_points_at_the_callers_line(rna):
    with pytest.warns(UserWarning, match="The transfer is in doubt") as caught:
        run(variations.shuffled_genes(rna))
    assert [warning.filename for warning in caught] == [__file__]


def test_too_few_counts_are_a_failure(task):
    assert_in_doubt(variations.thinned(task, 5), r"median cell has only \d counts")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pancreas_smartseq_to_pbmc_3k", "pancreas_to_blood_atac"])
def test_another_tissue_is_a_failure(shared, name):
    assert_in_doubt(variations.crossed(shared / "benchmark", name), "same tissue")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The transfer is in doubt")
def test_a_weak_signal_gives_low_confidence(shared):
    task = load_task(shared / "benchmark", "a549_atac")
    right, _ = run(task)
    assert task.query.obs["sgt_confidence"].mean() == pytest.approx(right.mean(), abs=0.15)

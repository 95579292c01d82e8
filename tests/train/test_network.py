import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.testing import assert_close

import scgraphtransfer as sgt
from scgraphtransfer._train import LAYERS, Classifier
from scgraphtransfer._train._network import Network


@pytest.fixture(scope="module")
def multiome():
    return sgt.datasets.simulate_multiome(300, n_genes=500, n_peaks=4000, n_types=3)


@pytest.mark.parametrize("network", LAYERS)
@pytest.mark.parametrize("n_reference", [0, 10])
def test_a_new_cell_with_the_links_of_a_training_cell_gets_its_output(network, n_reference, edges, runtime):
    layer, features = LAYERS[network](sgt.Recipe()), runtime.normal(edges.shape[0], 5)
    trained = Network.create(layer, 5, 3, runtime)
    [logits] = trained.on(runtime.graph(edges), features)()

    classifier = Classifier(trained.weights, features, edges, has_reference=n_reference > 0)
    cells = np.array([0, 1, 12, 12, 20])
    anchors, links = edges[cells][:, :n_reference], edges[cells][:, n_reference:]
    assert_close(classifier.classify(layer, features[cells], anchors, links, runtime), logits[cells])


def test_a_network_is_a_rectified_layer_under_each_output_layer(runtime):
    layer, features = LAYERS["gcn"](sgt.Recipe(skip_connection=False)), runtime.normal(4, 5)
    network = Network.create(layer, 5, 3, runtime, n_outputs=2)
    hidden, mean, log_sd = network.parameters
    outputs = network.on(runtime.graph(csr_array((4, 4))), features)()
    assert_close(outputs, [(features @ hidden).relu() @ output for output in (mean, log_sd)])
    assert not mean.equal(log_sd)


@pytest.mark.parametrize("method", ["scgcn", "hyganno"])
def test_every_network_labels_cells_and_its_model_repeats_the_labels(method, multiome):
    query, reference = multiome["atac"].copy(), multiome["rna"].copy()
    truth, accuracy = reference.obs["cell_type"].to_numpy(), {}
    for network in LAYERS:
        options = {"network": network, "method": method, "genome": "hg38"}
        found = sgt.tl.transfer_labels(query, reference, copy=True, **options)
        again = sgt.tl.predict(query, sgt.tl.fit(query, reference, **options), copy=True)
        assert np.isfinite(found.obsm["sgt_probabilities"]).all(), network
        assert (again.obs["sgt_label"] == found.obs["sgt_label"]).mean() >= 0.99, network
        accuracy[network] = sgt.metrics.accuracy(truth, found.obs["sgt_label"].to_numpy())

    commonest = reference.obs["cell_type"].value_counts(normalize=True).max()
    assert min(accuracy.values()) > max(accuracy["gcn"] - 0.05, commonest + 0.1), accuracy


def test_a_caller_that_has_gradients_off_gets_the_same_result(backend, multiome):
    query, reference = multiome["atac"].copy(), multiome["rna"]
    options = {"backend": backend, "device": "cpu"}
    model = sgt.tl.fit(query, reference, genome="hg38", network="gat", **options)
    sgt.tl.predict(query, model, **options)
    with torch.no_grad():
        model = sgt.tl.fit(query, reference, genome="hg38", network="gat", **options)
        assert not torch.is_grad_enabled()
    with torch.inference_mode():
        sgt.tl.predict(query, model, key_added="off", **options)
    np.testing.assert_allclose(query.obsm["off_probabilities"], query.obsm["sgt_probabilities"], atol=1e-5)


def test_training_in_inference_mode_is_refused_and_writes_nothing(backend, multiome):
    query = multiome["atac"].copy()
    with torch.inference_mode(), pytest.raises(RuntimeError, match=r"cannot be trained inside `torch\.inference_mode"):
        sgt.tl.transfer_labels(query, multiome["rna"], genome="hg38", backend=backend, device="cpu")
    assert query.obs.equals(multiome["atac"].obs)
    assert "sgt" not in query.uns


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pbmc_control_to_stimulated", "blood_atac"])
def test_every_network_is_near_gcn_on_real_data(name, shared):
    from benchmarks.tasks import load_task
    from benchmarks.trials import transfer

    task = load_task(shared / "benchmark", name)
    labels = {network: transfer(task, 0, network=network)["label"] for network in LAYERS}
    accuracy = {network: sgt.metrics.accuracy(task.truth, found) for network, found in labels.items()}
    assert min(accuracy.values()) > accuracy["gcn"] - 0.05, accuracy

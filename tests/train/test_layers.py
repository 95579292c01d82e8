import math

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.testing import assert_close

from scgraphtransfer import Recipe
from scgraphtransfer._graph import _messages, dgl_graph
from scgraphtransfer._runtime import Runtime
from scgraphtransfer._train._layers import LAYERS, _attention, _chebyshev, _hyperbolic, _wavelet

N_IN, N_OUT = 5, 4
TOLERANCE = {"rtol": 1e-4, "atol": 1e-4}

every_network = pytest.mark.parametrize("network", LAYERS)


def draw(layer, n_nodes, *, hidden=True, scale=0.4):
    """Draw features, and weights of which none is zero."""
    generator = torch.Generator().manual_seed(0)
    shapes = layer.shapes(N_IN, N_OUT, hidden=hidden)
    weights = {name: scale * torch.randn(shape, generator=generator) for name, shape in shapes.items()}
    return weights, torch.randn(n_nodes, N_IN, generator=generator)


def with_gradients(function, weights, features):
    """Return a function's output, and the gradient of a fixed mixture of it in every weight and the features."""
    weights = {name: weight.clone().requires_grad_() for name, weight in weights.items()}
    features = features.clone().requires_grad_()
    output = function(weights, features)
    mixture = torch.arange(output.numel()).sin().view(output.shape).to(output)
    return output, *torch.autograd.grad(output, [features, *weights.values()], mixture)


def applied(layer, graph):
    return lambda weights, features: layer(weights, graph, features)


def normalised(adjacency, self_loops):
    looped = adjacency + self_loops * torch.eye(len(adjacency))
    scale = looped.sum(1).rsqrt()
    return scale[:, None] * looped * scale


def dense_gcn(weights, adjacency, features, self_loops):
    return normalised(adjacency, self_loops) @ features @ weights["neighbors"]


def dense_sage(weights, adjacency, features, self_loops):
    return (adjacency / adjacency.sum(1, keepdim=True)).nan_to_num() @ features @ weights["neighbors"]


def dense_gat(weights, adjacency, features, self_loops):
    values = (features @ weights["neighbors"]).view(len(features), *weights["sender"].shape)
    scores = (values * weights["receiver"]).sum(2)[:, None] + (values * weights["sender"]).sum(2)
    apart = adjacency + torch.eye(len(adjacency)) == 0
    attention = torch.maximum(scores, 0.2 * scores).masked_fill(apart[:, :, None], -torch.inf).softmax(1)
    return torch.einsum("ijh,jhd->ihd", attention, values).flatten(1)


def dense_chebyshev(weights, adjacency, features, self_loops):
    identity = torch.eye(len(adjacency))
    rescaled = (identity - normalised(adjacency, self_loops)) - identity
    polynomials = [identity, rescaled]
    while len(polynomials) <= _chebyshev.ORDER:
        polynomials.append(2 * rescaled @ polynomials[-1] - polynomials[-2])
    return sum(polynomials[order] @ features @ weights[f"order_{order}"] for order in range(1, len(polynomials)))


def dense_gwnn(weights, adjacency, features, self_loops):
    operator, identity = normalised(adjacency, self_loops), torch.eye(len(adjacency))

    def heat(scale):
        terms = [scale**power / math.factorial(power) for power in range(_wavelet.ORDER + 1)]
        return sum(term * operator.matrix_power(power) for power, term in enumerate(terms)) / sum(terms)

    fine, coarse = map(heat, _wavelet.SCALES)
    transform = torch.cat([identity - fine, fine - coarse, coarse])
    inverse = torch.cat([identity] * 3, 1)
    gains = [first + weights[f"gain_{band}"] for band, first in enumerate(_wavelet.FIRST_GAINS)]
    diagonal = torch.stack(gains).repeat_interleave(len(adjacency), 0)
    return inverse @ (diagonal * (transform @ features @ weights["neighbors"]))


def dense_hyperbolic(weights, adjacency, features, self_loops):
    def inner(x, y):
        return (x * y).sum(-1, keepdim=True)

    def clip(x):
        return x * (0.996 / inner(x, x).sqrt()).clamp(max=1)

    def exp(v):
        return clip(inner(v, v).sqrt().tanh() * v / inner(v, v).sqrt())

    def log(x):
        return inner(x, x).sqrt().atanh() * x / inner(x, x).sqrt()

    x, y = exp(features @ weights["neighbors"]), exp(weights["translation"])
    moved = (1 + 2 * inner(x, y) + inner(y, y)) * x + (1 - inner(x, x)) * y
    moved = clip(moved / (1 + 2 * inner(x, y) + inner(x, x) * inner(y, y)))
    looped = adjacency + torch.eye(len(adjacency))
    return looped / looped.sum(1, keepdim=True) @ log(moved)


FORMULAS = {
    "gcn": dense_gcn,
    "gat": dense_gat,
    "sage": dense_sage,
    "chebyshev": dense_chebyshev,
    "gwnn": dense_gwnn,
    "hyperbolic": dense_hyperbolic,
}


@every_network
@pytest.mark.parametrize(("skip", "self_loops", "hidden"), [(True, 1, True), (False, 2, False)])
def test_values_and_gradients_follow_the_formula(network, skip, self_loops, hidden, edges, runtime):
    layer = LAYERS[network](Recipe(skip_connection=skip, self_loops=self_loops))
    adjacency = torch.as_tensor(edges.toarray())

    def formula(weights, features):
        output = FORMULAS[network](weights, adjacency, features, self_loops)
        has_skip = skip or network in ("sage", "chebyshev")
        return output + features @ weights["own"] + weights["bias"] if has_skip else output

    inputs = draw(layer, len(adjacency), hidden=hidden)
    found = with_gradients(applied(layer, runtime.graph(edges)), *inputs)
    assert_close(found, with_gradients(formula, *inputs), **TOLERANCE)


@pytest.mark.parametrize("backend", ["dgl"], indirect=True)
@pytest.mark.parametrize("network", ["gat", "sage", "chebyshev"])
def test_values_are_those_of_dgls_own_layer(network, edges, runtime):
    layer = LAYERS[network](Recipe(skip_connection=True, self_loops=1))
    weights, features = draw(layer, edges.shape[0])
    graph, modules = dgl_graph(edges), _messages._load_dgl().nn
    matrix = weights.get("neighbors")
    if network == "gat":
        module = modules.GATConv(N_IN, *reversed(weights["sender"].shape), residual=True)
        state = {"fc.weight": matrix.T, "res_fc.weight": weights["own"].T, "res_fc.bias": weights["bias"]}
        state |= {"attn_l": weights["sender"][None], "attn_r": weights["receiver"][None]}
        arguments = graph.add_self_loop(), features
    elif network == "sage":
        module = modules.SAGEConv(N_IN, N_OUT, "mean")
        state = {"fc_neigh.weight": matrix.T, "fc_self.weight": weights["own"].T, "fc_self.bias": weights["bias"]}
        arguments = graph, features
    else:
        module = modules.ChebConv(N_IN, N_OUT, _chebyshev.ORDER + 1, activation=None)
        orders = [weights[f"order_{order + 1}"] for order in range(_chebyshev.ORDER)]
        state = {"linear.weight": torch.cat([weights["own"], *orders]).T, "linear.bias": weights["bias"]}
        arguments = graph.add_self_loop(), features, [2]
    module.load_state_dict(state)
    assert_close(layer(weights, runtime.graph(edges), features), module(*arguments).flatten(1), **TOLERANCE)


@every_network
@pytest.mark.parametrize("skip", [True, False])
def test_fixed_and_sparse_inputs_give_the_same_output(network, skip, edges, runtime):
    layer, graph = LAYERS[network](Recipe(skip_connection=skip)), runtime.graph(edges)
    weights, features = draw(layer, edges.shape[0])
    features = features.relu()
    for given in features, runtime.sparse(csr_array(features.numpy())):
        assert_close(layer.on_fixed_input(graph, given)(weights), layer(weights, graph, features), **TOLERANCE)


@every_network
@pytest.mark.parametrize("scale", [0.0, 1e3])
def test_zero_and_huge_weights_give_finite_values_and_gradients(network, scale, edges, runtime):
    layer = LAYERS[network](Recipe(self_loops=0))
    found = with_gradients(applied(layer, runtime.graph(edges)), *draw(layer, edges.shape[0], scale=scale))
    assert all(part.isfinite().all() for part in found)


@pytest.mark.gpu
@every_network
def test_layers_agree_between_cpu_and_cuda(network, edges, cuda_runtime):
    layer = LAYERS[network](Recipe())
    weights, features = draw(layer, edges.shape[0])
    on_cpu = with_gradients(applied(layer, Runtime.start(device="cpu").graph(edges)), weights, features)
    weights = {name: weight.cuda() for name, weight in weights.items()}
    on_cuda = with_gradients(applied(layer, cuda_runtime.graph(edges)), weights, features.cuda())
    assert_close(on_cuda, on_cpu, check_device=False, **TOLERANCE)


def test_wavelets_are_inverted_exactly(edges, runtime):
    gains = {f"gain_{band}": torch.full([N_IN], 1 - first) for band, first in enumerate(_wavelet.FIRST_GAINS)}
    layer = LAYERS["gwnn"](Recipe(skip_connection=False))
    _, features = draw(layer, edges.shape[0])
    assert_close(layer({"neighbors": torch.eye(N_IN)} | gains, runtime.graph(edges), features), features)


def test_wavelets_are_near_differences_of_true_heat_kernels():
    laplacian = np.linspace(0, 1.2, 25)  # With self-loops, the spectrum of a graph of cells ends near here.
    fine, coarse = (np.exp(-scale * laplacian) for scale in _wavelet.SCALES)
    bands = np.polynomial.polynomial.polyval(1 - laplacian, _wavelet._wavelets().numpy().T)
    np.testing.assert_allclose(bands, [1 - fine, fine - coarse, coarse], atol=0.07)


def test_hyperbolic_translation_moves_every_point_equally_far():
    vectors = 0.5 * torch.randn(10, 3, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    before = _hyperbolic._to_ball(vectors)
    after = _hyperbolic._mobius_add(before, before[0])
    room = (1 - before.square().sum(1)) * (1 - after.square().sum(1))
    distances = (1 + 2 * (after - before).square().sum(1) / room).acosh()
    assert_close(distances, 2 * vectors[0].norm().expand(10))


@pytest.mark.parametrize(("n_out", "hidden", "n_heads"), [(32, True, _attention.N_HEADS), (7, True, 1), (8, False, 1)])
def test_attention_heads_share_any_width(n_out, hidden, n_heads):
    assert LAYERS["gat"](Recipe()).shapes(N_IN, n_out, hidden=hidden)["sender"] == (n_heads, n_out // n_heads)

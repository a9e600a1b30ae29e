"""The activation modules, and replace_activations."""

import copy
import pickle

import pytest
import torch
from torch import nn

import strictops
import strictops.nn as snn

MODULES = [
    (snn.Sigmoid, (), "sigmoid"),
    (snn.LogSigmoid, (), "logsigmoid"),
    (snn.Tanh, (), "tanh"),
    (snn.Softplus, (), "softplus"),
    (snn.Softsign, (), "softsign"),
    (snn.SiLU, (), "silu"),
    (snn.Mish, (), "mish"),
    (snn.SELU, (), "selu"),
    (snn.GELU, (), "gelu"),
    (snn.GELU, ("tanh",), "gelu_tanh"),
    (snn.GELUSigmoid, (), "gelu_sigmoid"),
    (snn.Hardtanh, (), "hardtanh"),
    (snn.HardsigmoidSteep, (), "hardsigmoid_steep"),
    (snn.RationalTanh, (), "rational_tanh"),
    (snn.RectifiedTanh, (), "rectified_tanh"),
    (snn.ScaledTanh, (1.5, 0.25), "scaled_tanh"),
]
MATCHED = [
    *(nn.Sigmoid(), nn.LogSigmoid(), nn.Tanh(), nn.Softplus(), nn.Softsign(), nn.GELU()),
    *(nn.SiLU(), nn.Mish(), nn.SELU(), nn.GELU("tanh"), nn.Softplus(threshold=50)),
    *(nn.SiLU(inplace=True), nn.Mish(inplace=True), nn.SELU(inplace=True)),
]


@pytest.mark.parametrize(("kind", "arguments", "name"), MODULES)
@pytest.mark.parametrize("inplace", [False, True])
def test_a_module_calls_its_transform(kind, arguments, name, inplace, device):
    x = torch.linspace(-4, 4, 33, device=device)
    want = getattr(strictops, name)(x, *(arguments if name == "scaled_tanh" else ()))
    module = pickle.loads(pickle.dumps(kind(*arguments, inplace=inplace)))
    got = module(x)
    assert torch.equal(got, want)
    assert (got is x) == inplace


def test_repr():
    assert repr(snn.Tanh()) == "Tanh()"
    assert repr(snn.GELU("tanh", inplace=True)) == "GELU(approximate='tanh', inplace=True)"


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match=r"GELU.*approximate.*'fast'"):
        snn.GELU("fast")
    # The first arguments of torch's Softplus and Hardtanh must not pass for `inplace`.
    with pytest.raises(TypeError, match=r"Softplus.*inplace.*2"):
        snn.Softplus(2)
    with pytest.raises(TypeError, match=r"replace_activations.*model.*list"):
        snn.replace_activations([nn.Tanh()])


@pytest.mark.parametrize("theirs", MATCHED, ids=repr)
def test_a_swap_keeps_values_gradients_and_inplace(theirs, device):
    model = nn.Sequential(theirs)
    report = snn.replace_activations(model)
    assert (report.swapped, report.left) == ({"0": type(theirs).__name__}, {})
    assert type(model[0]) is getattr(snn, type(theirs).__name__)
    assert type(theirs).__module__.startswith("torch.")

    def observe(module):
        x = torch.arange(-16, 17, dtype=torch.float64, device=device).div(2).requires_grad_()
        given = x.clone()
        result = module(given)
        return result, torch.autograd.grad(result.sum(), x), result is given

    torch.testing.assert_close(observe(model), observe(theirs), rtol=1e-12, atol=1e-12)


class Shifted(nn.Tanh):
    def forward(self, x):
        return super().forward(x) + 1


def patched():
    module = nn.Tanh()
    module.forward = torch.sin
    return module


@pytest.mark.parametrize(
    ("module", "why"),
    [
        (nn.Hardtanh(), "gradient at the bounds"),
        (nn.Hardsigmoid(), "slope"),
        (nn.ReLU(), "no such transform"),
        (nn.ReLU6(), "no such transform"),
        (nn.Softplus(beta=2), "beta=2"),
        (nn.Softplus(threshold=5), "threshold=5"),
        (Shifted(), "subclass"),
        (patched(), "forward has been replaced"),
    ],
)
def test_what_differs_is_left_with_a_reason(module, why):
    model = nn.Sequential(nn.Linear(2, 2), module)
    report = snn.replace_activations(model)
    assert model[1] is module
    assert (report.swapped, list(report.left)) == ({}, ["1"])
    assert why in report.left["1"]


def test_a_bare_activation_is_left():
    assert "(the model): Tanh, as it has no parent" in str(snn.replace_activations(nn.Tanh()))


def test_nested_and_shared_modules():
    shared = nn.SiLU()
    block = nn.Sequential(nn.Linear(2, 2), shared)
    model = nn.ModuleDict({"a": block, "b": nn.ModuleList([shared, block, nn.ReLU()])}).eval()
    keys = list(model.state_dict())
    report = snn.replace_activations(model)
    assert list(report.swapped) == ["a.1", "b.0", "b.1.1"]
    assert str(report).splitlines()[:2] == ["swapped 3, left 1", "  swapped a.1: SiLU"]
    assert isinstance(block[1], snn.SiLU) and block[1] is model["b"][0]
    assert not block[1].training
    assert list(model.state_dict()) == keys
    assert snn.replace_activations(model).swapped == {}


def test_hooks_and_their_handles_go_on_working(device):
    model, calls = nn.Sequential(nn.GELU()), []
    handles = [
        model[0].register_forward_pre_hook(lambda module, args: calls.append(module)),
        model[0].register_forward_hook(
            lambda module, *rest: calls.append(module), with_kwargs=True
        ),
        model[0].register_full_backward_hook(lambda module, *rest: calls.append(module)),
    ]
    snn.replace_activations(model)
    x = torch.ones(2, device=device, requires_grad=True)
    model(x).sum().backward()
    assert calls == [model[0]] * 3
    for handle in handles:
        handle.remove()
    model(x).sum().backward()
    assert len(calls) == 3


def test_torchs_fused_encoder_does_not_skip_the_swapped_module(monkeypatch, device):
    layer = nn.TransformerEncoderLayer(8, 2, 16, activation=nn.GELU(), batch_first=True)
    model = nn.TransformerEncoder(layer, 2).to(device).eval()
    before = copy.deepcopy(model)
    snn.replace_activations(model)
    # A hook would itself turn the fused path off.
    calls, gelu = [], strictops.gelu
    monkeypatch.setattr(strictops, "gelu", lambda x, **kw: calls.append(x) or gelu(x, **kw))
    x = torch.linspace(-1, 1, 24, device=device).view(1, 3, 8)
    padding = torch.tensor([[False, False, True]], device=device)
    with torch.no_grad():
        got = model(x, src_key_padding_mask=padding)
    assert len(calls) == 2
    torch.testing.assert_close(got, before(x, src_key_padding_mask=padding))


def test_a_swapped_model_compiles_to_one_graph(device):
    model = nn.Sequential(nn.GELU("tanh"), nn.SiLU(inplace=True))
    snn.replace_activations(model)
    x = torch.linspace(-4, 4, 33, device=device)
    assert torch.equal(torch.compile(model, fullgraph=True, backend="aot_eager")(x), model(x))

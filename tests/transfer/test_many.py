"""copy_many_ and convert_many."""

from collections import OrderedDict

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd import forward_ad

import exact
import layouts
import samples
import strictops


@pytest.mark.parametrize("options", [{}, {"overflow": "saturate", "rounding": "nearest"}])
def test_every_pair_of_dtypes_in_one_call(device, options):
    dsts, srcs, expected = [], [], []
    for source in exact.DTYPES:
        inputs = samples.conversion_inputs(source)
        bits = inputs[:: len(inputs) // 60]
        for target in exact.DTYPES:
            srcs.append(exact.from_bits(bits, source, device))
            dsts.append(torch.empty(len(bits), dtype=target, device=device))
            expected.append([exact.convert_bits(b, source, target, **options) for b in bits])
    strictops.copy_many_(dsts, srcs, **options)
    assert [exact.bits_of(dst) for dst in dsts] == expected


@settings(max_examples=150)
@given(data=st.data())
def test_views_of_one_storage_are_all_read_first_or_refused(device, data):
    storage = torch.arange(400, device=device)
    pairs = []
    for _ in range(data.draw(st.integers(1, 4))):
        shape = data.draw(layouts.shapes(most=8, dims=2))
        views = (data.draw(layouts.views(shape)), data.draw(layouts.broadcast_views(shape)))
        pairs.append(
            [layouts.View(v.shape, v.strides, data.draw(st.integers(0, 40))) for v in views]
        )
    pairs += data.draw(st.lists(st.sampled_from(pairs), max_size=1))
    distinct = set(map(tuple, pairs))
    written = np.concatenate([dst.places().ravel() for dst, _ in distinct])
    expected = np.arange(400)
    arguments = [[view.of(storage) for view in side] for side in zip(*pairs, strict=True)]
    if len(set(written)) < len(written):
        with pytest.raises(RuntimeError, match=r"dsts\[\d\] and dsts\[\d\] may share memory"):
            strictops.copy_many_(*arguments)
    else:
        strictops.copy_many_(*arguments)
        for dst, src in distinct:
            expected[dst.places()] = src.places()
    assert storage.tolist() == expected.tolist()


def test_swaps_large_and_small_tensors(device):
    tensors = [torch.randn(size, device=device) for size in (5, 5, 400_000, 400_000)]
    swapped = [tensors[i] for i in (1, 0, 3, 2)]
    expected = [tensor.clone() for tensor in swapped]
    assert strictops.copy_many_(tensors, swapped) is None
    assert all(map(torch.equal, tensors, expected))


def test_a_thousand_tensors(device):
    srcs = [torch.full((i * 7 % 5000,), i, dtype=torch.int16) for i in range(1000)]
    dsts = strictops.convert_many(srcs, torch.float32, device=device)
    assert all(torch.equal(dst.cpu(), src.float()) for dst, src in zip(dsts, srcs, strict=True))


@pytest.mark.parametrize(
    ("make_pair", "options", "error", "message"),
    [
        (
            lambda x: (x.clone(), x[:2]),
            {},
            RuntimeError,
            r"srcs\[1\] has shape \[2\] and dsts\[1\]",
        ),
        (lambda x: (x[:1].expand(3), x), {}, RuntimeError, r"dsts\[1\] overlaps itself"),
        (lambda x: (x.cfloat(), x), {}, TypeError, "complex64"),
        (lambda x: (x.clone(), x), {"overflow": "wrap"}, ValueError, "integer dtype"),
        (
            lambda x: (x.byte(), x * 300),
            {"overflow": "error"},
            ValueError,
            r"srcs\[1\] has 3 values",
        ),
        (lambda x: (x.clone(), x.to_sparse()), {}, TypeError, "sparse"),
        (lambda x: (x.clone(), x.to("meta")), {}, RuntimeError, "meta tensor"),
        (lambda x: (x.clone(), x.requires_grad_()), {}, RuntimeError, "needs a gradient"),
        (lambda x: (x.clone().requires_grad_(), x), {}, RuntimeError, "needs a gradient"),
    ],
)
def test_a_bad_last_pair_leaves_the_first_unwritten(device, make_pair, options, error, message):
    first = torch.zeros(3, dtype=torch.int32, device=device)
    dst, src = make_pair(torch.ones(3, device=device))
    with pytest.raises(error, match=f"strictops.copy_many_: .*{message}"):
        strictops.copy_many_([first, dst], [torch.ones_like(first), src], **options)
    assert first.tolist() == [0, 0, 0]


def test_arguments_that_are_not_two_lists_of_one_length():
    x = torch.zeros(2, 2)
    with pytest.raises(ValueError, match="dsts has 1 tensors and srcs has 0"):
        strictops.copy_many_([x], [])
    with pytest.raises(TypeError, match="dsts is a Tensor"):
        strictops.copy_many_(x, [x])
    with pytest.raises(TypeError, match="xs is a Tensor"):
        strictops.convert_many(x)
    assert strictops.copy_many_([], []) is None
    assert strictops.convert_many([]) == []
    assert strictops.convert_many({}) == {}


def test_ignore_overlaps_is_for_each_destination_by_itself(device):
    x = torch.zeros(1, device=device)
    strictops.copy_many_([x.expand(3)], [torch.tensor([1, 2, 3])], ignore_overlaps=True)
    assert x.item() in (1, 2, 3)


def test_lazy_views_on_both_sides(device):
    z = torch.tensor([1 + 2j, 3 - 4j], device=device)
    a, b, c = torch.zeros_like(z), torch.zeros_like(z), torch.zeros(2, device=device)
    strictops.copy_many_(
        [a, b.conj().imag, c, z.conj()], [z.conj(), torch.tensor([5, 6]), z.conj().imag, z]
    )
    assert a.tolist() == z.tolist() == [1 - 2j, 3 + 4j]
    assert b.tolist() == [-5j, -6j]
    assert c.tolist() == [-2, 4]
    assert strictops.convert_many([z.conj()])[0].tolist() == [1 + 2j, 3 - 4j]


def test_a_write_is_seen_by_autograd(device):
    x = torch.ones(3, device=device, requires_grad=True)
    y = x.exp()
    with torch.no_grad():
        strictops.copy_many_([y], [x])
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_a_tangent_is_refused(device):
    x = torch.ones(3, device=device)
    with forward_ad.dual_level(), pytest.raises(RuntimeError, match="needs a gradient"):
        strictops.copy_many_([x.clone()], [forward_ad.make_dual(x, x)])


def test_convert_many_is_differentiable(device):
    def convert(*xs):
        return tuple(y * y for y in strictops.convert_many(xs, device="cpu"))

    xs = [torch.randn(n, dtype=torch.float64, device=device, requires_grad=True) for n in (2, 3)]
    assert torch.autograd.gradcheck(convert, xs, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(convert, xs)
    wanted, constant = strictops.convert_many([xs[0], xs[1].detach()], torch.bfloat16)
    assert wanted.requires_grad and not constant.requires_grad


def tied_model():
    model = torch.nn.Sequential(
        torch.nn.Linear(3, 3),
        torch.nn.Linear(3, 3),
        torch.nn.BatchNorm2d(3),
        torch.nn.Conv2d(3, 3, 2),
    )
    model[1].weight = model[0].weight
    return model


def test_a_state_dict_keeps_its_ties_order_and_other_entries(device):
    state = tied_model().state_dict()
    state |= {"step": 7, "row": state["0.weight"][0], "phase": torch.tensor([1j])}
    result = strictops.convert_many(
        state, torch.bfloat16, device=device, memory_format=torch.channels_last, overflow="saturate"
    )
    assert type(result) is OrderedDict and result._metadata == state._metadata
    assert list(result) == list(state) and result.pop("step") == 7
    assert result["0.weight"] is result["1.weight"]
    assert result["3.weight"].is_contiguous(memory_format=torch.channels_last)
    for key, tensor in result.items():
        before = state[key]
        assert tensor.device == device and tensor.data_ptr() != before.data_ptr()
        expected = before.bfloat16() if before.is_floating_point() else before
        assert tensor.dtype == expected.dtype and torch.equal(tensor.cpu(), expected)
    assert state["0.weight"].dtype == torch.float32


def test_loads_a_model_with_tied_weights(device):
    model, saved = tied_model().to(device), tied_model().state_dict()
    strictops.copy_many_(model.state_dict().values(), saved.values())
    assert all(torch.equal(x.cpu(), saved[key]) for key, x in model.state_dict().items())


def test_leaves_that_share_memory_keep_their_own_gradients():
    a = torch.ones(2, requires_grad=True)
    b = a.detach().requires_grad_()
    result = strictops.convert_many({"a": a, "b": b, "tied": a}, torch.float64)
    (result["a"] + 10 * result["b"] + 100 * result["tied"]).sum().backward()
    assert (a.grad.tolist(), b.grad.tolist()) == ([101, 101], [10, 10])


def test_an_overflow_in_a_mapping_names_the_key(device):
    state = {"count": torch.tensor(1), "w": torch.ones(1), "huge": torch.tensor([1e9])}
    with pytest.raises(ValueError, match=r"xs\['huge'\] has 1 value that float16 cannot hold"):
        strictops.convert_many(state, torch.float16, device=device, overflow="error")


def test_opcheck(device):
    xs = [torch.randn(2, 3, device=device).t(), torch.randn(4, device=device)]
    dsts = [torch.zeros(x.shape, dtype=torch.int8, device=device) for x in xs]
    torch.library.opcheck(torch.ops.strictops.copy_many_.default, (dsts, xs))
    torch.library.opcheck(
        torch.ops.strictops.convert_many.default, ([x.requires_grad_() for x in xs], torch.float64)
    )

"""Each op is in the table, and tells torch the truth about itself."""

import pytest
import torch
from op_table import CASES, FAMILIES, assert_same_bits, each, each_family, each_route
from torch._subclasses import FakeTensorMode

import strictops


def test_every_registered_op_is_in_the_table():
    names = torch._C._dispatch_get_all_op_names()
    registered = {name for name in names if name.startswith("strictops::")}
    # These serve copy_async, which returns a handle and is never traced.
    steps = {
        f"strictops::_{name}" for name in ("check_copy_async", "run_copy_async", "release_staging")
    }
    assert registered - steps == {case.op.name() for case in CASES}


@each(CASES)
def test_function_and_op_agree(case, device):
    expected = case.caller("op")(*case.tensors(device))
    assert_same_bits(case.caller("function")(*case.tensors(device)), expected)


# opcheck's own schema test cannot hold a number past int64.
@each([case for case in CASES if case.variant != "uint64"])
def test_opcheck(case, device):
    tensors = case.leaves(device) if case.differentiable else case.tensors(device, specials=False)
    if case.name.rstrip("_") in strictops.TRANSFORMS:
        # To opcheck, NaN differs from NaN. Each domain holds (0, 1) or (1, 2).
        tensors[0].data.uniform_(0.1, 0.9)
        tensors[0].data += case.caller(pure=True)(*tensors)[0].isnan()
    # A leaf that needs a gradient may not be written.
    tensors = [x.clone() if i in case.written else x for i, x in enumerate(tensors)]
    args, kwargs = case.arguments(tensors)
    torch.library.opcheck(case.op, tuple(args), kwargs)


def description(tensors):
    return [(tensor.shape, tensor.stride(), tensor.dtype) for tensor in tensors]


@each_route
@each_family
@pytest.mark.parametrize(
    "layout", [{}, {"transposed": True}, {"rows": 1, "transposed": True}, {"rows": 0}], ids=str
)
def test_meta_and_fake_results_have_the_real_strides(family, layout, route, device):
    mode = FakeTensorMode()
    for case in FAMILIES[family]:
        call, tensors = case.caller(route), case.tensors(device, **layout)
        expected = description(call(*tensors))
        metas = call(*(tensor.to("meta") for tensor in tensors))
        assert description(metas) == expected, str(case)
        assert all(meta.is_meta for meta in metas), str(case)
        with mode:
            fakes = call(*map(mode.from_tensor, tensors))
        assert description(fakes) == expected, str(case)
        assert all(fake.device == device for fake in fakes), str(case)


def test_fake_results_of_permuted_and_sliced_inputs(device):
    base = torch.randn(2, 3, 4, 10, device=device)
    for x in (
        base.permute(0, 2, 3, 1),
        base.permute(3, 1, 0, 2)[::2],
        base[:, :1].expand(base.shape),
    ):
        calls = (strictops.exp, lambda x: strictops.lt(x[0], x), strictops.convert)
        with FakeTensorMode() as mode:
            fakes = [call(mode.from_tensor(x)) for call in calls]
        assert description(fakes) == description([call(x) for call in calls])

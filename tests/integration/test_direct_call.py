"""The functions reach the dispatcher without torch.ops where they can, and nothing else changes."""

import sys
import weakref

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

import strictops
from strictops._native import call_directly

CALLS = {
    "convert.default": lambda x: strictops.convert(x, torch.float16, overflow="saturate"),
    "copy_.default": lambda x: strictops.copy_(x, x.flip(0)),
    "copy_many_.default": lambda x: strictops.copy_many_([x], [x.flip(0)]) or x,
    "lt.Scalar": lambda x: strictops.lt(x, 1, dtype=torch.uint8),
    "ge.Tensor_out": lambda x: strictops.ge(x, x, out=torch.empty(3)),
    "logical_or.Scalar": lambda x: strictops.logical_or(x, True, false_value=0.5),
    "match_condition.Scalar": lambda x: strictops.match_condition(x, "is_nan"),
    "count_if.Tensor": lambda x: strictops.count_if(x, "eps_eq", x, eps=0.5),
    "affine.out": lambda x: strictops.affine(x, 2.0, 3.0, out=torch.empty(3)),
    "exp_.default": strictops.exp_,
}


@pytest.mark.parametrize("overload", CALLS)
def test_plain_arguments_skip_torch_ops(overload, monkeypatch):
    class Passing(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append(str(func))
            return func(*args, **kwargs or {})

    seen = []
    with Passing():
        expected = CALLS[overload](torch.arange(3.0))
    assert seen[-1] == f"strictops.{overload}"
    monkeypatch.setattr(torch._ops.OpOverload, "__call__", None)
    actual = CALLS[overload](torch.arange(3.0))
    assert actual.dtype == expected.dtype
    assert torch.equal(actual, expected)


@pytest.mark.parametrize("overload", CALLS)
def test_a_dispatch_mode_sees_the_call_and_its_error_gets_out(overload):
    class Refusing(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            if func.namespace == "strictops":
                raise KeyError(str(func))
            return func(*args, **kwargs or {})

    with Refusing(), pytest.raises(KeyError, match=f"strictops.{overload}"):
        CALLS[overload](torch.arange(3.0))


def test_a_subclass_keeps_its_type():
    class Tagged(torch.Tensor):
        pass

    assert type(strictops.exp(torch.ones(2).as_subclass(Tagged))) is Tagged


@pytest.mark.parametrize("y", [2**63, np.float32(1), 1j, "1", None, [1], [torch.ones(2)], "\ud800"])
def test_other_arguments_are_left_to_torch_ops(y):
    assert call_directly("lt", torch.ones(2), y, torch.bool) is None


def test_dtype_and_out_are_not_taken_for_each_other():
    x, innocent = torch.ones(2), torch.full((2,), 7.0)
    with pytest.raises(RuntimeError, match="dtype"):
        strictops.lt(x, 2, dtype=innocent)
    with pytest.raises(TypeError, match="expected only one of them"):
        strictops.lt(x, 2, dtype=torch.uint8, out=innocent)
    assert innocent.tolist() == [7, 7]


def test_no_reference_is_kept_or_lost():
    x, out = torch.ones(2), torch.empty(2)
    counts = sys.getrefcount(x), sys.getrefcount(out)
    result = weakref.ref(strictops.exp(x))
    assert strictops.exp(x, out=out) is out
    with pytest.raises(RuntimeError, match="shape"):
        strictops.copy_(out, x.new_ones(3))
    assert result() is None
    assert (sys.getrefcount(x), sys.getrefcount(out)) == counts
    assert (x._use_count(), out._use_count()) == (1, 1)

import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck

import strictops


def leaf(*shape, device, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, device=device, requires_grad=True)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize(
    ("function", "src_shape"),
    [
        (
            lambda dst, src: dst * strictops.convert(src, memory_format=torch.contiguous_format),
            (3, 4),
        ),
        (lambda dst, src: strictops.copy_(dst.clone(), src), (3, 4)),
        (lambda dst, src: strictops.copy_(dst.clone(), src), (4,)),
        (lambda dst, src: strictops.copy_(dst.clone(), src), ()),
        (lambda dst, src: strictops.copy_(torch.zeros_like(dst), src) * dst, (3, 1)),
        (lambda dst, src: strictops.copy_(dst.clone()[:, 1:3], src)._base, (2,)),
        (lambda dst, src: strictops.copy_(dst.clone()[1:], src.new_ones(4))._base * src, (4,)),
        (lambda dst, src: strictops.copy_((a := dst * src)[:, 1:], a[:, :-1])._base, (4,)),
        (lambda dst, src: strictops.copy_flat_(dst.clone(), src.t()), (2, 6)),
        (lambda dst, src: strictops.copy_flat_(dst.clone().t(), src.t()), (2, 6)),
    ],
)
def test_against_finite_differences(device, dtype, function, src_shape):
    inputs = leaf(3, 4, device=device, dtype=dtype), leaf(*src_shape, device=device, dtype=dtype)

    def squared(dst, src):
        # gradgradcheck pairs the wrong outputs if a gradient, here that of dst, is constant.
        return function(dst, src).square() + dst.square().sum()

    assert gradcheck(squared, inputs, check_forward_ad=True)
    assert gradgradcheck(squared, inputs, check_fwd_over_rev=True)


@pytest.mark.parametrize("target", [torch.float8_e4m3fn, torch.float16, torch.float64])
def test_the_gradient_passes_through_saturation(device, target):
    x = torch.tensor([1e9, -1.0], requires_grad=True)
    y = strictops.convert(x, target, device=device, overflow="saturate")
    y.backward(torch.tensor([3.0, 0.5], device=device).to(target))
    assert (x.grad.dtype, x.grad.device, x.grad.tolist()) == (x.dtype, x.device, [3, 0.5])


def test_the_gradient_is_rounded_once(device):
    x = torch.ones(1, dtype=torch.float16, device=device, requires_grad=True)
    y = strictops.convert(x, torch.float64)
    y.backward(torch.full_like(y, 2049 + 2**-30))
    assert x.grad.item() == 2050


def test_a_broadcast_gradient_is_summed_before_it_is_narrowed(device):
    src = torch.ones(1, device=device).to(torch.float8_e5m2).requires_grad_()
    dst = strictops.copy_(torch.zeros(1024, dtype=torch.bfloat16, device=device), src)
    dst.backward(torch.full_like(dst, 2**-20))
    assert src.grad.item() == 2**-10


def test_the_tangent_takes_the_new_dtype(device):
    with forward_ad.dual_level():
        x = forward_ad.make_dual(
            torch.ones(2, device=device), torch.tensor([2.0, 3.0], device=device)
        )
        tangent = forward_ad.unpack_dual(strictops.convert(x, torch.bfloat16)).tangent
    assert (tangent.dtype, tangent.tolist()) == (torch.bfloat16, [2, 3])


def test_an_integer_result_has_no_gradient(device):
    x = leaf(3, device=device)
    assert not strictops.convert(x, torch.int32).requires_grad
    assert not strictops.copy_(torch.zeros(3, dtype=torch.int32, device=device), x).requires_grad


def test_a_leaf_is_not_overwritten(device):
    x = leaf(3, device=device)
    before = x.tolist()
    with pytest.raises(RuntimeError, match="leaf"):
        strictops.copy_(x, torch.zeros(3))
    assert x.tolist() == before
    with torch.no_grad():
        assert strictops.copy_(x, torch.zeros(3)).tolist() == [0, 0, 0]


def test_autograd_notices_a_write(device):
    x, scale = leaf(3, device=device), torch.ones(3, device=device)
    y = (x * scale).sum()
    strictops.copy_(scale, torch.zeros(3))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.backward()


@pytest.mark.parametrize(
    ("write", "slope"),
    [
        (lambda view: strictops.copy_(view, torch.ones(1)), 0),
        (lambda view: strictops.gt_(view, 0), 0),
        (lambda view: strictops.affine_(view, 3, 1), 3),
    ],
)
def test_a_view_that_was_written_has_its_new_history(device, write, slope):
    x = leaf(4, device=device)
    view = x.clone()[1:]
    write(view)
    view.sum().backward()
    assert x.grad.tolist() == [0, slope, slope, slope]

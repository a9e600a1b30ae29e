"""From no elements to more than 2^32, and up to 64 dimensions."""

import pytest
import torch

import strictops

OPS = {
    "convert": (lambda x: strictops.convert(x, torch.int8, overflow="error"), lambda x: x),
    "lt": (lambda x: strictops.lt(x, x.new_ones(1)), lambda x: x < 1),
    "cube_derivative": (strictops.cube_derivative, lambda x: 3 * x * x),
}


@pytest.mark.parametrize("name", OPS)
@pytest.mark.parametrize("shape", [(0,), (3, 0, 2), (1,)])
def test_few_elements(device, name, shape):
    ours, theirs = OPS[name]
    x = torch.full(shape, 2.0, device=device)
    assert ours(x).shape == shape
    assert ours(x).tolist() == theirs(x).tolist()


@pytest.mark.parametrize("name", OPS)
def test_64_dimensions(device, name):
    ours, theirs = OPS[name]
    x = torch.randint(4, (2,) * 14, device=device).float().permute(torch.randperm(14).tolist())
    result = ours(x[(None,) * 50])
    assert result.dim() == 64
    assert result.squeeze().eq(theirs(x)).all()
    with pytest.raises(ValueError, match="x has 65 dimensions; expected at most 64"):
        ours(x.new_ones((1,) * 65))


@pytest.mark.large
def test_more_than_2_to_the_32_elements(device):
    side = 2**16 + 1
    x = torch.zeros(side, side, dtype=torch.uint8, device=device)
    x[-1, -1], x[-1, 5], x[2**15, 7] = 200, 3, 4
    for view, place in ((x, (-1, 5)), (x.t(), (5, -1))):
        y = strictops.convert(view, torch.int8, memory_format=torch.contiguous_format)
        assert (y[-1, -1], y[place], y.count_nonzero()) == (127, 3, 3)
        del y
    mask = strictops.gt(x, 3)
    assert mask[-1, -1] and mask[2**15, 7] and mask.count_nonzero() == 2
    del mask
    with pytest.raises(
        ValueError, match=rf"has 1 value .* 200 at index \({side - 1}, {side - 1}\)"
    ):
        strictops.convert(x, torch.int8, overflow="error")


@pytest.mark.large
def test_a_transform_of_more_than_2_to_the_32_elements(device):
    x = torch.zeros(2**32 + 3, dtype=torch.bfloat16, device=device)
    x[-1] = -torch.inf
    strictops.exp_(x)
    assert (x[-1], x[:-1].min(), x[:-1].max()) == (0, 1, 1)

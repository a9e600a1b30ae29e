"""Past the cache, the CPU loops read ahead in streams and write around it."""

import pytest
import torch

import strictops

# Odd, so that the last tile, piece and cache line are all partial.
COUNT = 13_000_001


@pytest.fixture(scope="module")
def values():
    generator = torch.Generator().manual_seed(0)
    return torch.randint(-200, 200, (2, COUNT + 8), generator=generator).float()


@pytest.fixture(params=[1, 3], autouse=True)
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("offset", [0, 3])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int8, torch.bfloat16, torch.int64])
def test_a_cast_fills_its_destination_and_nothing_else(values, dtype, offset):
    src = values[0, 1 : COUNT + 1]
    actual = torch.full((COUNT + 200,), 7, dtype=dtype)
    expected = actual.clone()
    expected[offset : offset + COUNT] = src.clamp(-128, 127) if dtype == torch.int8 else src
    strictops.copy_(actual[offset : offset + COUNT], src)
    assert torch.equal(actual, expected)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.bfloat16, torch.float32, torch.int64])
@pytest.mark.parametrize("step", [2, 3, 7])
@pytest.mark.parametrize(("source", "source_step"), [(torch.float32, 1), (torch.float64, 2)])
def test_an_output_with_a_step_keeps_its_gaps(values, source, source_step, step, dtype):
    src = values[0, : COUNT // 3].abs().to(source)[::source_step]
    actual = torch.full((len(src), step), 7, dtype=dtype)
    expected = actual.clone()
    expected[:, 1] = src
    strictops.copy_(actual[:, 1], src)
    assert torch.equal(actual, expected)


@pytest.mark.parametrize(
    ("width", "pitch"), [(16, 17), (32, 96), (64, 128), (129, 132), (601, 607)]
)
def test_an_output_in_rows_keeps_its_gaps(values, width, pitch):
    src = values[0, : COUNT // 2 // width * width].view(-1, width) / 8
    for ours, expected in [
        (lambda out: strictops.copy_(out, src), src),
        (lambda out: strictops.copy_(out, src.double()), src),
        (lambda out: strictops.copy_(out, src[:, :1].expand_as(src)), src[:, :1].expand_as(src)),
        (lambda out: strictops.rint(src, out=out), src.round()),
        (lambda out: strictops.exp(src, out=out), strictops.exp(src)),
    ]:
        actual = torch.full((len(src), pitch), 7.0)
        ours(actual[:, :width])
        assert torch.equal(actual[:, :width], expected)
        assert (actual[:, width:] == 7).all()


@pytest.mark.parametrize("step", [2, 3, 4])
def test_an_input_with_a_step_that_nearly_fills_the_cache(values, step):
    x = values[0, :2_100_001].double()[::step]
    assert torch.equal(strictops.copy_(torch.ones(len(x), dtype=x.dtype), x), x)
    assert torch.equal(strictops.convert(x, torch.float16), x.half())
    assert torch.equal(strictops.gt(x, 5), x > 5)
    assert strictops.count_if(x, "gt", 5) == (x > 5).sum()
    assert torch.equal(strictops.rint(x), x)


def test_long_rows_with_gaps(values):
    src = values.flatten()[: 1100 * 9001].view(1100, 9001)[:, 5:8200]
    actual = torch.zeros(1100, 8200, dtype=torch.float16)
    expected = actual.clone()
    expected[:, 2:-3] = src
    strictops.copy_(actual[:, 2:-3], src)
    assert torch.equal(actual, expected)


@pytest.mark.parametrize("dtype", [torch.int16, torch.float32, torch.float64])
@pytest.mark.parametrize(("heads", "width"), [(3, 48), (12, 75), (30, 80), (2, 700)])
def test_a_cast_that_splits_heads(values, heads, width, dtype):
    kept = COUNT // (heads * width) * heads * width
    src = values[0, :kept].view(-1, heads, width).transpose(0, 1)
    storage = torch.ones(kept + 2, dtype=dtype)
    assert torch.equal(strictops.copy_(storage[1:-1].view(src.shape), src), src.to(dtype))
    assert storage[[0, -1]].tolist() == [1, 1]


@pytest.mark.parametrize("dtype", [torch.int16, torch.float64])
@pytest.mark.parametrize(("heads", "width"), [(3, 64), (12, 75), (40, 96), (5, 201), (2, 700)])
def test_a_cast_that_merges_heads(values, heads, width, dtype):
    kept = COUNT // (heads * width) * heads * width
    src = values[0, :kept].view(heads, -1, width).transpose(0, 1)
    storage = torch.ones(kept + 2, dtype=dtype)
    assert torch.equal(strictops.copy_(storage[1:-1].view(src.shape), src), src.to(dtype))
    assert storage[[0, -1]].tolist() == [1, 1]


@pytest.mark.parametrize("width", [32, 45, 500])
def test_a_cast_of_a_broadcast(values, width):
    rows = 2 * COUNT // width
    for src in values[0, :rows, None].expand(-1, width), values[0, :width].expand(rows, -1):
        dst = torch.ones(src.shape, dtype=torch.int32)
        assert torch.equal(strictops.copy_(dst, src), src.int())


def test_elements_of_16_bytes(values):
    src = values[0, : COUNT - 1].view(torch.complex128)
    assert torch.equal(strictops.convert(src).view(torch.float32), values[0, : COUNT - 1])


def test_two_inputs_of_different_widths(values):
    x, y = values[0].double(), values[1].short()
    assert torch.equal(strictops.lt(x, y), x < y)


def test_in_place(values):
    x = values[0] / 8
    expected = x.round()
    assert torch.equal(strictops.rint_(x), expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize(("offset", "step"), [(0, 1), (3, 1), (1, 2)])
@pytest.mark.parametrize(
    ("name", "parameters"), [("exp", ()), ("sin", ()), ("scaled_tanh", (2, 3))]
)
def test_transforms_give_the_bits_of_small_calls(values, name, parameters, offset, step, dtype):
    def function(x, out=None):
        return getattr(strictops, name)(x, *parameters, out=out)

    def gradient(x, incoming):
        leaf = x.detach().requires_grad_()
        return torch.autograd.grad(function(leaf), leaf, incoming)[0].view(torch.uint8)

    x = (values.flatten() / 64).to(dtype)[::step][:COUNT]
    x[::100_003] = torch.nan
    x[70_000:90_000] = -torch.inf
    incoming, piece = x.flip(0), 400_000
    actual = torch.full((COUNT + 200,), 7, dtype=dtype)
    expected = actual.clone()
    torch.cat([function(part) for part in x.split(piece)], out=expected[offset : offset + COUNT])
    function(x, out=actual[offset : offset + COUNT])
    assert torch.equal(actual.view(torch.uint8), expected.view(torch.uint8))
    parts = map(gradient, x.split(piece), incoming.split(piece))
    assert torch.equal(gradient(x, incoming), torch.cat(list(parts)))


def test_three_inputs(values):
    x = values[0].clone().requires_grad_()
    # The function is 3x², so its second derivative is 6.
    (first,) = torch.autograd.grad(strictops.cube_derivative(x), x, values[1], create_graph=True)
    (second,) = torch.autograd.grad(first, x, values[0])
    assert torch.equal(second, 6 * values[0] * values[1])


@pytest.mark.parametrize("dim", [None, 0, 1])
def test_counts(values, dim):
    x, y = values[:, : 1500 * 5999].reshape(2, 1500, 5999)
    assert torch.equal(strictops.count_if(x, "gt", 0, dim=dim), (x > 0).count_nonzero(dim))
    assert torch.equal(strictops.count_if(x, "lt", y, dim=dim), (x < y).count_nonzero(dim))


def test_counts_with_a_step(values):
    x, y = values.flatten()[1::2], values[0]
    assert strictops.count_if(x, "lt", y) == (x < y).count_nonzero()


@pytest.mark.parametrize("index", [0, 70_000, COUNT // 2, COUNT - 1])
def test_a_verdict_sees_one_element(values, index):
    x = values[0, :COUNT]
    y = x.clone()
    assert strictops.allclose(x, y)
    y[index] += 1
    assert not strictops.allclose(x, y)


# Sizes and strides: a transpose in several bands, fills, short runs, and a few planes.
LAYOUTS = [
    ((2100, 4201), (1, 2100)),
    ((17, 4001, 129), (2, 34, 0)),
    ((500_001, 17), (1, 0)),
    ((2001, 64, 65), (3, 36867, 0)),
    ((63, 3, 2701, 17), (51, 17, 3213, 1)),
    ((2_200_001, 3), (4, 1)),
    ((1_300_001, 7), (1, 1_300_001)),
    ((90, 8, 7, 64, 17), (7616, 761600, 1, 7, 448)),
    ((1000, 2, 8, 3, 157, 2), (15072, 157, 314, 2512, 1, 7536)),
    ((361, 129, 31, 2, 3), (93, 67146, 3, 33573, 1)),
    # Short columns with a step, of which a transposed block keeps some rows.
    ((2511, 7, 16, 16), (336, 3, 21, 843696)),
    ((8, 36001, 31), (1, 8, 288008)),
    # Whole rows in a tile, and a column through two dimensions with another between them.
    ((130, 100, 257), (25700, 1, 100)),
    ((2, 31, 700, 169), (1, 236600, 2, 1400)),
    # A few channels, rows one longer than a tile, and rows of bytes that change places.
    ((7, 1_000_003), (1, 7)),
    ((5, 900_001), (2, 10)),
    ((2, 100, 600, 64), (1, 128, 12800, 2)),
    ((30, 1000, 257), (257000, 1, 1000)),
    ((2, 50_001, 129), (129, 258, 1)),
    # Long rows with a step.
    ((8_900_001,), (2,)),
    ((3, 1_500_001), (4_500_100, 3)),
    # Tiles that share a broadcast input, in groups that do not divide the dimension.
    ((301, 31001), (0, 2)),
    ((131, 129, 505), (0, 1, 129)),
    ((16, 37, 1001, 17), (34, 0, 544, 2)),
    ((11, 8, 1000, 145), (27840, 3, 0, 24)),
    ((2701, 17, 199), (3383, 1, 17)),
]


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int16, torch.float32, torch.float64])
@pytest.mark.parametrize(("shape", "strides"), LAYOUTS)
def test_layouts(values, shape, strides, dtype):
    # Several times over, to get past the cache. Of a broadcast, little but the output counts.
    copies = 3 if 0 in strides and dtype.itemsize == 4 else 2
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    storage = values.flatten()[: span + 1].to(dtype).repeat(copies)
    src = storage.as_strided((copies, *shape), (span, *strides), 1)
    expected = src.contiguous()
    assert torch.equal(strictops.copy_(torch.ones_like(expected), src), expected)
    other = expected.flip(0)
    assert torch.equal(strictops.lt(other, src), other < expected)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", ["scaled_tanh", "affine", "set_range"])
def test_a_large_call_with_parameters_gives_the_bits_of_a_small_one(name, dtype):
    # Only the large one fills a table first. The other tests hold the small one to exact values.
    def bits(x, gradient):
        y = getattr(strictops, name)(x.requires_grad_(), -1.7, 0.6)
        return torch.stack([y.detach(), *torch.autograd.grad(y, x, gradient)]).view(torch.int16)

    every = torch.arange(-(2**15), 2**15, dtype=torch.int16)
    x, gradient = every.view(dtype), every[torch.randperm(2**16)].view(dtype)
    assert torch.equal(bits(x.repeat(9), gradient.repeat(9)), bits(x, gradient).repeat(1, 9))

import math
import operator

import exact_closeness
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import exact
import layouts
import samples
import strictops

TOLERANCES = [
    (0.0, 0.0, False),
    (1e-5, 1e-8, True),
    (2.0**-53, 1.0, False),
    (math.inf, 0.0, False),
    (0.0, math.inf, True),
]


def inputs_of(dtype, device):
    return exact.from_bits(samples.comparison_inputs(dtype), dtype, device)


@pytest.mark.parametrize("x_dtype", exact.DTYPES, ids=exact.name_of)
def test_every_pair_of_dtypes(x_dtype, device):
    x = inputs_of(x_dtype, device)[:, None]
    for turn, y_dtype in enumerate(exact.DTYPES, exact.DTYPES.index(x_dtype)):
        y, tolerance = inputs_of(y_dtype, device), TOLERANCES[turn % len(TOLERANCES)]
        ys = exact.values_of(y)
        close = [
            [exact_closeness.is_close(a, b, *tolerance) for b in ys] for a in exact.values_of(x)
        ]
        assert strictops.isclose(x, y, *tolerance).tolist() == close, y_dtype
        # Over all pairs each maximum is a giant, so the rows are checked one by one.
        for row in range(turn % 3, len(x), 3):
            assert strictops.mismatch(x[row], y, *tolerance) == exact_closeness.report(
                x[row], y, *tolerance
            )
            for column in range(row % 4, len(y), 4):
                pair, a = (x[row], y[column : column + 1]), exact.values_of(x[row])[0]
                assert strictops.allclose(*pair, *tolerance) is close[row][column]
                assert strictops.equal(*pair) is (a == ys[column])


@pytest.mark.parametrize("dtype", exact.DTYPES, ids=exact.name_of)
def test_numbers_and_host_scalars(dtype, device):
    x = inputs_of(dtype, device)
    values = exact.values_of(x)
    for tolerance in TOLERANCES:
        for y in samples.NUMBERS:
            meant = exact.literal(y, dtype)
            close = [exact_closeness.is_close(a, meant, *tolerance) for a in values]
            assert strictops.isclose(x, y, *tolerance).tolist() == close, (y, tolerance)
            assert strictops.allclose(x, y, *tolerance) is all(close)
        for number in (0.1, -1.0, math.inf, math.nan):
            scalar = torch.tensor(number, dtype=torch.float64)
            close = [exact_closeness.is_close(number, b, *tolerance) for b in values]
            assert strictops.isclose(scalar, x, *tolerance).tolist() == close
        assert strictops.mismatch(x, x[1].cpu(), *tolerance) == exact_closeness.report(
            x, x[1], *tolerance
        )


@settings(max_examples=120)
@given(data=st.data())
def test_any_layout_with_many_ties(data, device):
    shape = data.draw(layouts.shapes(most=5000))
    tensors = []
    for seed, views in enumerate(
        [layouts.views(shape, expanded=True), layouts.broadcast_views(shape)]
    ):
        view, dtype = data.draw(views), data.draw(st.sampled_from(exact.DTYPES))
        tensors.append(view.of(layouts.small_numbers(view.end, dtype, device, seed)[0]))
    x, y = data.draw(st.permutations(tensors))
    atol = data.draw(st.sampled_from([0, 5, 7]))
    expected = exact_closeness.report(x, y, 0, atol)
    assert strictops.mismatch(x, y, atol=atol) == expected
    assert strictops.allclose(x, y, 0, atol) is (expected.count == 0)


@pytest.mark.parametrize("dtype", exact.FLOATS[:-1], ids=exact.name_of)
def test_a_rounded_copy_is_within_half_an_ulp(dtype, device):
    y = torch.randn(3000, dtype=torch.float64, device=device) * torch.logspace(
        -9, 1, 3000, device=device
    )
    x = strictops.convert(y, dtype)
    report = strictops.mismatch(x, y)
    assert report == exact_closeness.report(x, y)
    assert 0.49 < report.max_ulp <= 0.5 and report.ulp_histogram[1] == report.count


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("transposed", [(False, False), (True, True), (True, False)])
def test_ties_go_to_the_first_in_row_major_order(threads, transposed, device):
    x, y = (
        torch.ones(900, 700, device=device).T if t else torch.ones(700, 900, device=device)
        for t in transposed
    )
    x[699, 0] = x[300, 899] = x[301, 5] = 3
    x[650, 1] = x[10, 890] = 1.5
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        report = strictops.mismatch(x, y)
    finally:
        torch.set_num_threads(before)
    assert (report.count, report.first_index) == (5, (10, 890))
    assert report.max_abs_index == report.max_rel_index == (300, 899)
    assert report.ulp_histogram[0] == x.numel() - 5


def test_cases_that_go_wrong_elsewhere(device):
    def tensor(value, dtype):
        return torch.tensor([value], dtype=dtype, device=device)

    assert not strictops.isclose(tensor(2**40, torch.int64), tensor(2**40 + 999, torch.int64), 0, 1)
    assert strictops.isclose(tensor(-40000, torch.half), tensor(40000, torch.half), atol=1e5)
    x = torch.randn(1000, device=device)
    assert strictops.allclose(x, x.bfloat16(), rtol=2**-8) and not strictops.allclose(
        x, x.bfloat16()
    )
    whole = torch.arange(1000, device=device)
    assert not strictops.equal(whole, whole.bfloat16())
    assert strictops.equal(whole[:257], whole[:257].bfloat16())


def test_the_tolerance_is_rounded_once(device):
    rtol, y = 1 + 2.0**-52, 1 - 2.0**-53
    # The product is just under 1 + 2^-53. Rounded first, it is 1, and the sum stays 1.
    x = torch.tensor([-3 * 2.0**-53], dtype=torch.float64, device=device)
    assert rtol * y + 2.0**-60 == 1
    assert strictops.isclose(x, torch.full_like(x, y), rtol, 2.0**-60)
    assert strictops.isclose(x, y, rtol, 2.0**-60)


@pytest.mark.parametrize("scale", [1.0, 1e-38, 1e-42, 1e38])
@pytest.mark.parametrize(
    ("rtol", "atol"), [(0.3, 0), (0, 0.1), (1e-5, 1e-8), (3, 0.7), (1e-44, 0), (1e39, 0)]
)
def test_float32_pairs_at_the_bound(scale, rtol, atol, device):
    atol *= scale
    y = (torch.randn(40, 1, dtype=torch.float64) * scale).float()
    bound = (y.double() - y.sign() * (atol + rtol * y.double().abs())).float()
    x = (bound.view(torch.int32) + torch.tensor([-30, -2, -1, 0, 1, 2, 30]).int()).view(
        torch.float32
    )
    # One pair a call, since a doubtful pair has its neighbours decided in float64 too.
    for a, b in zip(x.reshape(-1, 1), y.expand_as(x).reshape(-1, 1), strict=True):
        expected = exact_closeness.is_close(a.item(), b.item(), rtol, atol, False)
        for copies in (1, 200):
            pair = a.repeat(copies).to(device), b.repeat(copies).to(device)
            assert strictops.allclose(*pair, rtol, atol) is expected


NARROW_FLOATS = [torch.float16, torch.bfloat16, torch.float32]


@pytest.mark.parametrize("x_dtype", NARROW_FLOATS, ids=exact.name_of)
@pytest.mark.parametrize("y_dtype", NARROW_FLOATS, ids=exact.name_of)
def test_one_pair_at_the_bound_in_a_long_close_row(x_dtype, y_dtype, device):
    # The CPU passes over whole blocks that are clearly close.
    y = (torch.arange(700) % 100 + 100.0).to(device, y_dtype)
    for place in (0, 7, 127, 128, 300, 639, 699):
        x = y.to(x_dtype, copy=True)
        x[place] += 2
        assert strictops.allclose(x, y, 0, 2)
        far = ~strictops.isclose(x, y, 0, 2 - 2**-40)
        assert far.nonzero().tolist() == [[place]]
        x[place] = torch.nan
        assert not strictops.allclose(x, y, 1, 1)


def test_subnormals_survive_flush_to_zero(device):
    x, y = exact.from_bits([3], torch.float64, device), exact.from_bits([1], torch.float64, device)
    torch.set_flush_denormal(True)
    try:
        answers = (
            strictops.mismatch(x, y),
            strictops.allclose(x, y, 1, 0),
            strictops.allclose(x, y, 2, 0),
        )
    finally:
        torch.set_flush_denormal(False)
    assert answers == (exact_closeness.report(x, y), False, True)


@pytest.mark.parametrize("dtype", exact.FLOATS, ids=exact.name_of)
def test_bitwise(dtype, device):
    zero, minus_zero, nan = (exact.from_values([v], dtype, device) for v in (0.0, -0.0, math.nan))
    other_nan = exact.from_bits([2 ** (8 * dtype.itemsize) - 1], dtype, device)
    assert strictops.equal(zero, minus_zero) and not strictops.equal(zero, minus_zero, bitwise=True)
    assert strictops.equal(nan, nan, bitwise=True) and not strictops.equal(nan, nan)
    assert not strictops.equal(nan, other_nan, bitwise=True)


def test_shapes_and_no_elements(device):
    x, empty = torch.ones(3, device=device), torch.ones(0, 3, device=device)
    assert not strictops.equal(x, x[None]) and not strictops.equal(x, x[:2])
    assert strictops.equal(empty, empty) and strictops.allclose(empty, x)
    assert strictops.mismatch(empty, x) == exact_closeness.report(empty, x)
    assert strictops.mismatch(x[0], x[0] * 2).first_index == ()
    verdict = torch.ops.strictops.equal(x, x)
    assert (verdict.shape, verdict.dtype, verdict.device) == ((), torch.bool, device)


def test_the_report_reads_well():
    x, y = torch.tensor([[1.0, 2.5], [math.nan, 4.0]]), torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    assert str(strictops.mismatch(y, y)) == "0 of 4 elements differ"
    assert str(strictops.mismatch(x, y)).splitlines() == [
        "2 of 4 elements differ (50%), the first at (0, 1)",
        "  NaN or inf  1 disagree",
        "  max abs     0.5 at (0, 1)",
        "  max rel     0.25 at (0, 1)",
        "  max ULP     2.09715e+06",
        "  by ULP      0: 2   <=2^21: 1",
    ]
    assert (*exact_closeness.BOUNDS, math.inf) == strictops.Mismatch.ULP_BOUNDS


@pytest.mark.parametrize("layout", ["dense", "transposed", "pinned", "broadcast"])
def test_across_devices(layout, gpu):
    host = torch.randn(5000, 5001)
    host = {"transposed": host.T, "broadcast": host[0].expand(5000, -1)}.get(layout, host)
    host = host.pin_memory() if layout == "pinned" else host
    same, changed = host.to(gpu), host.to(gpu, torch.bfloat16)
    assert strictops.equal(host, same) and strictops.allclose(same, host)
    same[-1, -1] += 1
    assert not strictops.equal(same, host, bitwise=True) and not strictops.allclose(host, same)
    expected = strictops.mismatch(host, changed.cpu(), 1e-3)
    torch.cuda.reset_peak_memory_stats(gpu)
    held = torch.cuda.memory_allocated(gpu)
    assert strictops.mismatch(host, changed, 1e-3) == expected
    assert torch.cuda.max_memory_allocated(gpu) - held < host.nbytes


def test_across_gpus(gpu, second_gpu):
    x = torch.randn(1000, device=gpu)
    assert strictops.equal(x, x.to(second_gpu))
    assert torch.ops.strictops.equal(x.to(second_gpu), x).device == second_gpu


def test_ops_do_not_wait_for_the_gpu(gpu):
    x, ops = torch.randn(1000, device=gpu), torch.ops.strictops
    torch.cuda.set_sync_debug_mode("error")
    try:
        verdicts = [ops.allclose(x, x), ops.equal(x, x), ops.all_of(x, "is_finite")]
        counts = ops.mismatch(x, torch.tensor(100.0))[0]
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(verdicts) and counts.tolist() == [1000, 0]


X = torch.ones(2, 3)


@pytest.mark.parametrize("function", [strictops.isclose, strictops.allclose, strictops.mismatch])
@pytest.mark.parametrize("where", ["cpu", "meta"])
def test_bad_input(function, where):
    name, x = function.__name__, X.to(where)
    with pytest.raises(ValueError, match=f"{name}: rtol is -1"):
        function(x, x, -1.0)
    with pytest.raises(ValueError, match=f"{name}: atol is nan"):
        function(x, x, atol=math.nan)
    with pytest.raises(RuntimeError, match=f"{name}: x has shape"):
        function(x, x.T)
    with pytest.raises(TypeError, match=f"{name}: y is complex64"):
        function(x, x.cfloat())


def test_bitwise_needs_one_dtype():
    with pytest.raises(TypeError, match="x is float32 and y is int32; expected one dtype"):
        strictops.equal(X, X.int(), bitwise=True)


@pytest.mark.parametrize(
    ("op", "arguments", "options"),
    [
        ("count_if.Tensor", (X, "gt", X[0]), {"dim": [0]}),
        ("any_of.Scalar", (X, "is_nan"), {"keepdim": True}),
        ("all_of.Scalar", (X, "lt", 2.5), {"dim": [-1]}),
        ("pack_if.Scalar", (X.T, "gt", 0), {}),
        ("packbits.default", (X > 0,), {}),
        ("unpackbits.default", (X.byte(), 20), {"dtype": torch.float16}),
        ("isclose.Tensor", (X, X[0].double()), {}),
        ("allclose.Scalar", (X, 1.0, 0.5), {}),
        *((f"{op}.default", (X, X[0].double()), {}) for op in ("allclose", "equal", "mismatch")),
    ],
)
def test_opcheck(op, arguments, options, device):
    moved = tuple(a.to(device) if isinstance(a, torch.Tensor) else a for a in arguments)
    torch.library.opcheck(operator.attrgetter(op)(torch.ops.strictops), moved, options)


def test_functions_that_give_tensors_stay_in_one_graph(device):
    def summarise(x):
        mask = strictops.unpackbits(strictops.pack_if(x, "gt", 0), x.shape[-1])
        return mask, strictops.count_if(x, 3, 0, dim=1), strictops.isclose(x, x + 1e-6)

    compiled = torch.compile(summarise, fullgraph=True, dynamic=True, backend="aot_eager")
    for x in (torch.randn(5, 11, device=device), torch.randn(3, 40, device=device)):
        assert all(map(torch.equal, compiled(x), summarise(x)))


@pytest.mark.large
def test_a_report_past_32_bits(device):
    x = torch.arange(2**16, device=device).clamp(max=1).to(torch.uint8).expand(2**16 + 2, -1)
    report = strictops.mismatch(x, x[0, :1])
    assert report.count == report.ulp_histogram[2] == (2**16 - 1) * (2**16 + 2) > 2**32

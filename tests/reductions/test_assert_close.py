import inspect
import itertools
import math

import numpy as np
import pytest
import torch

import strictops


def outcome(check, *pair, **options):
    try:
        check(*pair, **options)
    except (AssertionError, TypeError, ValueError) as error:
        return type(error)
    return None


def test_the_signature_is_that_of_torch():
    def described(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    assert described(strictops.assert_close) == described(torch.testing.assert_close)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"equal_nan": True, "check_stride": True},
        {"check_dtype": False, "check_device": False},
        {"allow_subclasses": False},
        {"rtol": 0.0, "atol": 1.0},
        {"rtol": 0.1},
    ],
)
def test_outcomes_are_those_of_torch(options, device):
    x = torch.tensor([[1.0, 2.0], [2.0, 4.0]], device=device)
    groups = [
        [
            x,
            x.T,
            x + 1e-6,
            x + 1e-3,
            x.half(),
            x.long(),
            x[0],
            x * math.nan,
            x * math.inf,
            x.to("meta"),
            torch.nn.Parameter(x),
            1.0,
            [x],
            "text",
        ],
        [1, 2, 1.0, 1 + 1e-8, 1.1, math.nan, math.inf, np.float32(1), np.int8(2), 10**30, None],
        [True, False, np.True_],
        [np.ones(2), np.ones(2, np.float32), np.zeros(2), x[0].cpu()],
        [[x, 1], (x, 1), [x], [x, 2]],
        [{"a": x, "b": [1.0]}, {"b": (1.0,), "a": x}, {"a": x}, {"a": x + 1, "b": [1.0]}],
    ]
    for group in groups:
        for pair in itertools.product(group, repeat=2):
            expected = outcome(torch.testing.assert_close, *pair, **options)
            got = outcome(strictops.assert_close, *pair, **options)
            # A lone rtol is refused here even where nothing would have used it.
            assert got == (ValueError if options.keys() == {"rtol"} else expected), pair


@pytest.mark.parametrize(
    ("dtype", "rtol", "atol"),
    [
        (torch.half, 1e-3, 1e-5),
        (torch.bfloat16, 1.6e-2, 1e-5),
        (torch.float, 1.3e-6, 1e-5),
        (torch.double, 1e-7, 1e-7),
    ],
)
def test_default_tolerances(dtype, rtol, atol, device):
    for value in (0.0, 1024.0):
        expected = torch.tensor([value], dtype=dtype, device=device)
        for share, result in ((0.99, None), (1.01, AssertionError)):
            actual = expected.double() + share * (atol + rtol * value)
            assert outcome(strictops.assert_close, actual, expected, check_dtype=False) is result


def test_the_failure_names_everything_that_differs(device):
    x = torch.arange(4.0, device=device)
    actual = {"same": x, "layers": [x, x + 1], "bias": x[:2], "steps": 3, "extra": x}
    expected = {"same": x, "layers": [x, x], "bias": x, "steps": 4, "gone": x}
    with pytest.raises(AssertionError) as caught:
        strictops.assert_close(actual, expected)
    message = str(caught.value)
    assert "actual['layers'][1]: 4 of 4 elements differ" in message
    assert all(line in message for line in str(strictops.mismatch(x + 1, x)).splitlines())
    assert "actual['bias']: the shape is (2,); expected (4,)" in message
    assert "actual['steps']: the value is 3; expected 4" in message
    assert "missing: ['gone']" in message and "not expected: ['extra']" in message
    assert "same" not in message and "[0]" not in message


def test_msg():
    with pytest.raises(AssertionError, match=r"^mine$"):
        strictops.assert_close(1, 2, msg="mine")
    with pytest.raises(AssertionError, match=r"^before: actual is not close"):
        strictops.assert_close(1, 2, msg=lambda text: f"before: {text}")


def test_numbers_are_exact_at_any_size():
    strictops.assert_close(10**400, 10**400 + 1, rtol=0, atol=1)
    assert outcome(strictops.assert_close, 10**400, 10**400 + 2, rtol=0, atol=1) is AssertionError
    assert outcome(strictops.assert_close, 2**60 + 1, 2.0**60, rtol=0, atol=0, check_dtype=False)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: torch.ones(2).to_sparse(), "sparse.*to_dense"),
        (lambda: torch.quantize_per_tensor(torch.ones(2), 1.0, 0, torch.qint8), "quantized"),
        (lambda: torch.ones(2, dtype=torch.cfloat), "complex.*view_as_real"),
        (lambda: 1j, "complex"),
        (lambda: torch.nested.nested_tensor([torch.ones(2)], layout=torch.jagged), "nested"),
        (lambda: torch.ones(2).to(torch.float8_e5m2fnuz), "float8_e5m2fnuz"),
        (object, "is a object"),
    ],
)
def test_what_is_not_covered(make, message):
    with pytest.raises(TypeError, match=rf"assert_close: at \['w'\], .*{message}"):
        strictops.assert_close({"w": make()}, {"w": make()})


def test_devices_may_differ_on_request(gpu):
    x = torch.randn(100)
    strictops.assert_close(x, x.to(gpu), check_device=False)
    assert outcome(strictops.assert_close, x, x.to(gpu)) is AssertionError
    assert outcome(strictops.assert_close, x + 1, x.to(gpu), check_device=False) is AssertionError

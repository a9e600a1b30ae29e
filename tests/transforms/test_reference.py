"""The reference is itself checked: against mpmath, numerical derivatives and NumPy's rounding."""

import doctest
import math

import gmpy2
import mpmath
import numpy as np
import pytest
from mpmath import mpf

from tools import reference
from tools.reference import exact, round_to, rounded, ulp_error

PARAMS = {"scaled_tanh": (1.5, -0.75), "affine": (-3.0, 0.1), "stabilize": (-2.0,)}


def sigmoid(x):
    return 1 / (1 + mpmath.exp(-x))


def clamp(x, low, high):
    return max(mpf(low), min(mpf(high), x))


def rational_tanh(x):
    u = 2 * abs(x) / 3
    return mpf("1.7159") * mpmath.sign(x) * (1 - 1 / (1 + u + u**2 + mpf("1.41645") * u**4))


def selu(x):
    below = mpf("1.6732632423543772848170429916717") * (mpmath.exp(x) - 1)
    return mpf("1.0507009873554804934193349852946") * (x if x > 0 else below)


def gelu_tanh(x):
    return x / 2 * (1 + mpmath.tanh(mpmath.sqrt(2 / mpmath.pi) * (x + mpf("0.044715") * x**3)))


# As a textbook writes them, cancellation and all. The rest have the same name in mpmath.
TEXTBOOK = {
    "rint": mpmath.nint,
    "sigmoid": sigmoid,
    "sigmoid_output_derivative": lambda x: x - x * x,
    "logsigmoid": lambda x: mpmath.log(sigmoid(x)),
    "softplus": lambda x: mpmath.log(1 + mpmath.exp(x)),
    "softsign": lambda x: x / (1 + abs(x)),
    "silu": lambda x: x * sigmoid(x),
    "mish": lambda x: x * mpmath.tanh(mpmath.log(1 + mpmath.exp(x))),
    "gelu": lambda x: x * mpmath.ncdf(x),
    "gelu_sigmoid": lambda x: x * sigmoid(mpf("1.702") * x),
    "gelu_tanh": gelu_tanh,
    "selu": selu,
    "hardtanh": lambda x: clamp(x, -1, 1),
    "hardsigmoid_steep": lambda x: clamp(x / 5 + 0.5, 0, 1),
    "rational_tanh": rational_tanh,
    "rectified_tanh": lambda x: max(mpf(0), mpmath.tanh(x)),
    "stabilize_fp16": lambda x: x if x > 0 else mpf(2) ** -14,
    "cube": lambda x: x**3,
    "scaled_tanh": lambda x: 1.5 * mpmath.tanh(-0.75 * x),
    "affine": lambda x: -3 * x + 0.1,
    "stabilize": lambda x: clamp(x, mpf("-3.79297773665") / 2, mpf("3.79297773665") / 2),
    "set_range": lambda x: clamp(x, 0, 1),
}


@pytest.mark.parametrize("name", reference.NAMES)
def test_formulas_agree_with_numerical_derivatives_of_the_textbook_ones(name):
    base = name if name in TEXTBOOK else name.removesuffix("_derivative")
    function = TEXTBOOK.get(base) or getattr(mpmath, base)
    with mpmath.workprec(400):
        for x in (-9.25, -1.3, -0.4, -1e-30, 1e-30, 0.7, 1.9, 6.1):
            for order in range(3):
                got = exact(name, x, PARAMS.get(name, ()), order=order)
                if isinstance(function(mpf(x)), mpmath.mpc):
                    assert gmpy2.is_nan(got)
                    continue
                want = mpmath.diff(function, mpf(x), order + (base != name))
                assert abs(mpf(str(got)) - want) <= abs(want) * 2.0**-150 + 2.0**-400, (x, order)


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_rounding_agrees_with_numpy(dtype):
    form = reference.FORMATS[dtype]
    random = np.random.default_rng(0)
    # Two bits more than the format has, so that a quarter are ties.
    digits = random.integers(-(4 << form.digits), 4 << form.digits, 5000)
    values = np.ldexp(digits, random.integers(form.lowest - 4, form.highest, 5000) - form.digits)
    with np.errstate(over="ignore"):
        want = values.astype(dtype).astype(float)
    got = np.array([round_to(gmpy2.mpfr(value), dtype) for value in values.tolist()])
    assert got.tobytes() == want.tobytes()


def test_precision_rises_until_a_near_tie_is_settled():
    tiny = 2.0**-1074
    assert rounded("silu", tiny, "float64") == tiny
    assert rounded("silu", -3 * tiny, "float64") == -tiny
    assert rounded("hardsigmoid_steep", 5 * 2.0**-25, "float32") == 0.5
    assert rounded("hardsigmoid_steep", 15 * 2.0**-25, "float32") == 0.5 + 2.0**-23


@pytest.mark.parametrize(
    ("result", "truth", "error"),
    [
        (1.0, 1 + 2.0**-11, 0.5),
        (1.0, 1 - 2.0**-11, 1.0),
        (2.0**-23, 0.0, 2.0),
        (math.inf, 1e9, 0.0),
        (math.inf, 65504.0, 1.0),
        (65504.0, math.inf, 1.0),
        (-math.inf, math.inf, 4096.0),
        (math.nan, math.nan, 0.0),
        (math.nan, 1.0, math.inf),
        (1.0, math.nan, math.inf),
    ],
)
def test_ulp_error(result, truth, error):
    assert ulp_error(result, gmpy2.mpfr(truth), "float16") == error


def test_the_examples_hold():
    assert doctest.testmod(reference) == (0, 2)

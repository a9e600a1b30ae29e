from mpmath import mp

from tools.fit.items import Constant, Root
from tools.fit.minimax import Number

SIGMOID_LINEAR = mp.mpf("1.702")
TANH_LINEAR = 2 * mp.sqrt(2 / mp.pi)
TANH_CUBIC = TANH_LINEAR * mp.mpf("0.044715")


def roots(name: str, linear: Number, cubic: Number, guesses: tuple[float, float]) -> list[Root]:
    """The zeros of the first two derivatives of x σ(linear x + cubic x³)."""

    def function(x: Number) -> Number:
        return x * mp.sigmoid(linear * x + cubic * x**3)

    radius = 0.125 / round(float(linear))
    return [
        Root(f"{name}SlopeRoot", lambda x: mp.diff(function, x), guesses[0], radius),
        Root(
            f"{name}CurvatureRoot",
            lambda x: mp.diff(function, x, 2),
            guesses[1],
            radius,
            (30, 54, None),
        ),
    ]


ITEMS = [
    Constant("gelu_sigmoid_linear", SIGMOID_LINEAR),
    Constant("gelu_tanh_linear", TANH_LINEAR),
    Constant("gelu_tanh_cubic", TANH_CUBIC),
    Constant("gelu_tanh_cubic_times_3", 3 * TANH_CUBIC),
    *roots("Silu", 1, 0, (-1.28, 2.4)),
    *roots("GeluSigmoid", SIGMOID_LINEAR, 0, (-0.75, 1.41)),
    *roots("GeluTanh", TANH_LINEAR, TANH_CUBIC, (-0.75, 1.42)),
]

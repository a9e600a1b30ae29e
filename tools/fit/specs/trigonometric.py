from collections.abc import Callable

from mpmath import mp

from tools.fit.digits import Digits
from tools.fit.items import Constant, Polynomial
from tools.fit.minimax import Number

SLACK = 1.0001


def over_x(function: Callable[[Number], Number]) -> Callable[[Number], Number]:
    """An odd function divided by x, as a function of x²."""
    return lambda square: function(mp.sqrt(square)) / mp.sqrt(square)


ITEMS = [
    Constant("pi", mp.pi),
    Constant("pi_rest", mp.pi - float(mp.pi)),
    Constant("inverse_pi", 1 / mp.pi),
    Digits("inverse_two_pi_digit", lambda: 1 / (2 * mp.pi), 20),
    Polynomial("sin_ratio", over_x(mp.sin), 0, (mp.pi / 2) ** 2 * SLACK, (42, 56, 76), exact=[1]),
    Polynomial(
        "x_cot_x",
        lambda square: 1 / over_x(mp.tan)(square),
        0,
        (mp.pi / 4) ** 2 * SLACK,
        (40, 56, 76),
        exact=[1],
    ),
    Polynomial("asin_ratio", over_x(mp.asin), 0, 0.25, (38.2, 57, 76), exact=[1]),
    Polynomial(
        "atan_ratio", over_x(mp.atan), 0, mp.tan(mp.pi / 8) ** 2 * SLACK, (38, 56, 76), exact=[1]
    ),
]

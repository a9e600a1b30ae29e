from mpmath import mp

from tools.fit.items import Polynomial
from tools.fit.minimax import Number

REACH = (2 * (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1)) ** 2 * 1.0001


def ratio(square: Number) -> Number:
    """2 atanh(t / 2) / t, as a function of t²."""
    t = mp.sqrt(square)
    return 2 * mp.atanh(t / 2) / t


ITEMS = [
    Polynomial("log_ratio", ratio, 0, REACH, (37.3, None, 80), exact=[1]),
    Polynomial(
        "log_tail", lambda z: (ratio(z) - 1) / z, 0, REACH, (None, 58, None), scale=lambda z: 1 / z
    ),
]

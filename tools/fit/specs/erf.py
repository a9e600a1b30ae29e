from mpmath import mp

from tools.fit.items import Constant, Polynomial
from tools.fit.minimax import Number
from tools.fit.rational import Rational


def tolerance(x: Number) -> Number:
    """The change in erf_exponent(x) that changes erf x by its own size, while that is linear."""
    return min(mp.erf(x) / mp.erfc(x), 2**48) / x


ITEMS = [
    Constant("erf_peak_slope", 2 / mp.sqrt(mp.pi)),
    Rational("erf_ratio", lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), 0, 16, (7, 8), 40),
    Polynomial(
        "erf_exponent", lambda x: mp.log(mp.erfc(x)) / x, 0, 6, (None, 56, 72), scale=tolerance
    ),
]

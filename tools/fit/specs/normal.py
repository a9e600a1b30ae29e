from mpmath import mp

from tools.fit.items import Constant, Polynomial
from tools.fit.minimax import Number
from tools.fit.rational import Rational

PIVOT, REACH = 4, 39  # As in `fold` and kNormalReach of core/normal.h.
DENSITY = 1 / mp.sqrt(2 * mp.pi)


def mills(a: Number) -> Number:
    """Φ(−a) without its factor e^(−a²/2)."""
    return mp.ncdf(-a) * mp.exp(a * a / 2)


ROOT = mp.findroot(lambda a: mills(a) - DENSITY * a, 0.75)


def slope(a: Number) -> Number:
    """gelu′(−a) without its factors e^(−a²/2) and ROOT − a."""
    return (mills(a) - DENSITY * a) / (ROOT - a)


def exp2_odd_part(square: Number) -> Number:
    """The g with 2ʳ = (1 + r g) / (1 − r g), as a function of r²."""
    r = mp.sqrt(square)
    return mp.tanh(r * mp.ln2 / 2) / r


def unfold(t: Number) -> Number:
    return PIVOT / (t + 0.5) - PIVOT


LOW = mp.mpf(PIVOT) / (PIVOT + REACH) - 0.5
ROOT_HIGH = float(ROOT)

ITEMS = [
    Constant("sqrt2", mp.sqrt(2)),
    Constant("normal_peak", DENSITY),
    Constant("gelu_root_high", ROOT_HIGH),
    Constant("gelu_root_rest", ROOT - ROOT_HIGH),
    Rational("exp2_odd_part_rough", exp2_odd_part, 0, 0.2501, (1, 1), 30),
    Rational("exp2_odd_part_fast", exp2_odd_part, 0, 0.2501, (1, 2), 43),
    Rational("mills_fast", mills, 0, 15, (6, 7), 39),
    Polynomial("mills_folded", lambda t: mills(unfold(t)) / (t + 0.5), LOW, 0.5, (None, 57, 72)),
    Rational("gelu_slope_rough", slope, 0, 20, (5, 5), 32),
    Rational("gelu_slope_fast", slope, 0, 15, (6, 6), 39),
    Polynomial("gelu_slope_folded", lambda t: slope(unfold(t)), LOW, 0.5, (None, 55, 72)),
]

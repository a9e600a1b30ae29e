from mpmath import mp

from tools.fit.items import Root
from tools.fit.minimax import Number


def mish(x: Number) -> Number:
    return x * mp.tanh(mp.log1p(mp.exp(x)))


def curvature(x: Number) -> Number:
    return mp.diff(mish, x, 2)


ITEMS = [
    Root("MishSlopeRoot", lambda x: mp.diff(mish, x), -1.19, 0.125),
    Root("MishLeftCurvatureRoot", curvature, -2.26, 0.125, (30, 54, None)),
    Root("MishRightCurvatureRoot", curvature, 1.49, 0.125, (30, 54, None)),
]

from mpmath import mp

from tools.fit.items import Constant, Polynomial

REACH = mp.ln2 / 2 * 1.0001

ITEMS = [
    Constant("ln2", mp.ln2),
    Constant("log2_e", 1 / mp.ln2),
    Polynomial(
        "expm1_over_x", lambda x: mp.expm1(x) / x, -REACH, REACH, (37.4, 56.4, 80), exact=[1]
    ),
]

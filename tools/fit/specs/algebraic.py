from mpmath import mp

from tools.fit.items import Constant

TWO_THIRDS = mp.mpf(2) / 3
LIMIT = mp.mpf("1.7159")

ITEMS = [
    Constant("two_thirds", TWO_THIRDS),
    Constant("rational_tanh_limit", LIMIT),
    Constant("rational_tanh_peak_slope", LIMIT * TWO_THIRDS),
    Constant("rational_tanh_bend_at_zero", -6 * LIMIT * TWO_THIRDS**3),
    Constant("rational_tanh_quartic", mp.mpf("1.41645")),
    Constant("stabilize_reach", mp.mpf("3.79297773665")),
]

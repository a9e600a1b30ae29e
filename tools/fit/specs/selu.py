from mpmath import mp

from tools.fit.items import Constant

SCALE = mp.mpf("1.0507009873554804934193349852946")
ALPHA = mp.mpf("1.6732632423543772848170429916717")

ITEMS = [Constant("selu_scale", SCALE), Constant("selu_scale_alpha", SCALE * ALPHA)]

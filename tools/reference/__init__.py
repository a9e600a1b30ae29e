"""The exact value of every transform and of its first two derivatives, in MPFR.

It is written from the definitions and shares nothing with the kernels.

>>> rounded("gelu", -7.0, "float32")
-8.958687958138256e-12
>>> ulp_error(1.0, exact("tanh", 20.0), "float64") < 0.5
True
"""

from tools.reference.evaluate import exact, exact_many, rounded, tie_distance
from tools.reference.formats import FORMATS, Format, round_to, ulp_error
from tools.reference.functions import NAMES, PARAMETERISED, PLAIN

__all__ = [
    "FORMATS",
    "NAMES",
    "PARAMETERISED",
    "PLAIN",
    "Format",
    "exact",
    "exact_many",
    "round_to",
    "rounded",
    "tie_distance",
    "ulp_error",
]

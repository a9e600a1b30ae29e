"""What a spec can ask for, and the C++ that each thing becomes."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mpmath import mp

from tools.fit.minimax import Number, chebyshev_nodes, shortest_fit

LEVELS = ("kFast", "kDouble", "kPrecise")
Bits = tuple[float | None, float | None, float | None]
DEFAULT_BITS: Bits = (38, 57, 80)
NODES = 160
ROUNDING = 2.0**-53


def split(value: Number, count: int) -> list[str]:
    """Literals of `count` doubles whose sum is nearest to `value`."""
    parts = []
    for _ in range(count):
        parts.append(float(value))
        value -= parts[-1]
    return [part.hex() if part else "0.0" for part in parts]


@dataclass
class Constant:
    """`name<P>()`: a double at kFast, and otherwise a Pair."""

    name: str
    value: Number

    def code(self) -> str:
        return (
            f"template <Precision P>\nSTRICTOPS_INLINE auto {self.name}() {{\n"
            f"  return constant<P>({', '.join(split(mp.mpf(self.value), 2))});\n}}"
        )


@dataclass
class Polynomial:
    """`name<P>(x)`: `function` on [low, high], for a lane or a Pair.

    At each level it has the fewest terms that keep the error below 2^−bits of `scale(x)`, or of
    the function itself. A level whose bits are None is left out. Above kFast, the steps whose
    rounding would exceed that error are compensated, and then the result is a Pair. `exact` fixes
    the first coefficients.
    """

    name: str
    function: Callable[[Number], Number]
    low: Number
    high: Number
    bits: Bits = DEFAULT_BITS
    exact: Sequence[Number] = ()
    scale: Callable[[Number], Number] | None = None

    def code(self, qualifier: str = "") -> str:
        xs = chebyshev_nodes(self.low, self.high, NODES)
        ys = [self.function(x) for x in xs]
        scales = [abs(s) for s in (map(self.scale, xs) if self.scale else ys)]
        lines = [
            f"// For x in [{float(self.low):.6g}, {float(self.high):.6g}].",
            "template <Precision P, class X>",
            f"STRICTOPS_INLINE {qualifier}auto {self.name}(const X& x) {{",
        ]
        for level, bits in zip(LEVELS, self.bits, strict=True):
            if bits is None:
                continue
            bound = mp.mpf(2) ** -bits
            coefficients = self._fit(xs, ys, scales, bound)
            wide = 0 if level == "kFast" else _steps_to_compensate(coefficients, xs, scales, bound)
            literals = [_wide_literal(coefficients[i:], xs) for i in range(wide)]
            literals += [split(c, 1)[0] for c in coefficients[wide:]]
            error = max(
                abs(_value(coefficients, x) - y) / s for x, y, s in zip(xs, ys, scales, strict=True)
            )
            call = f"return horner(x, {', '.join(literals)});"
            lines += [
                f"  if constexpr (P == {level}) {{  // degree {len(literals) - 1}, "
                f"error 2^{float(mp.log(error, 2)):.1f} before rounding",
                *textwrap.wrap(
                    call,
                    100,
                    initial_indent=" " * 4,
                    subsequent_indent=" " * 8,
                    break_on_hyphens=False,
                ),
                "  }",
            ]
        return "\n".join([*lines, "}"])

    def _fit(
        self, xs: list[Number], ys: list[Number], scales: list[Number], bound: Number
    ) -> list[Number]:
        exact = [mp.mpf(c) for c in self.exact]
        rest = [(y - _value(exact, x)) / x ** len(exact) for x, y in zip(xs, ys, strict=True)]
        rest_scales = [s / abs(x) ** len(exact) for x, s in zip(xs, scales, strict=True)]
        return exact + shortest_fit(xs, rest, rest_scales, bound)


@dataclass
class Root:
    """A struct for `mend_root`: `function` within `radius` of its zero near `guess`."""

    name: str
    function: Callable[[Number], Number]
    guess: float
    radius: float
    bits: Bits = (38, 54, 72)

    def code(self) -> str:
        root = mp.findroot(self.function, (self.guess, self.guess + 1e-3), tol=mp.mpf(2) ** -400)
        if self.radius > abs(root) / 2:
            raise ValueError(f"{self.name}: x − root is exact only within half of the root")
        quotient = Polynomial(
            "quotient", lambda t: self.function(root + t) / t, -self.radius, self.radius, self.bits
        )
        names = ("kHigh", "kMiddle", "kLow", "kRadius")
        values = [*split(root, 3), repr(self.radius)]
        members = [
            f"static constexpr double {n} = {v};" for n, v in zip(names, values, strict=True)
        ]
        body = textwrap.indent("\n".join([*members, "", quotient.code("static ")]), "  ")
        return f"// The zero at {mp.nstr(root, 10)}.\nstruct {self.name} {{\n{body}\n}};"


def _value(coefficients: Sequence[Number], x: Number) -> Number:
    total = mp.zero
    for c in reversed(coefficients):
        total = total * x + c
    return total


def _steps_to_compensate(
    coefficients: list[Number], xs: list[Number], scales: list[Number], bound: Number
) -> int:
    for i in reversed(range(len(coefficients) - 1)):
        for x, scale in zip(xs, scales, strict=True):
            size = max(abs(coefficients[i]), abs(_value(coefficients[i:], x)))
            if ROUNDING * size * abs(x) ** i > bound * scale:
                return i + 1
    return 0


def _wide_literal(coefficients: list[Number], xs: list[Number]) -> str:
    """The first coefficient, in the cheapest of polynomial.h's forms that its step allows."""
    first = coefficients[0]
    high, low = split(first, 2)
    if first == 0 or not all(0.51 < _value(coefficients, x) / first < 1.99 for x in xs):
        return f"Wide{{{high},{low}}}"
    return f"Exact{{{high}}}" if first == float(first) else f"Leading{{{high},{low}}}"

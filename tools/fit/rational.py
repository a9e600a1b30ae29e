"""Near-minimax quotients of two polynomials, for kFast formulas that can spare a division."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from mpmath import mp

from tools.fit.items import NODES, split
from tools.fit.minimax import Number, chebyshev_nodes

SETTLING_STEPS = 4
LAWSON_STEPS = 10


@dataclass
class Rational:
    """`name(x)`: `function` on [low, high] as a Quotient, within 2^−bits of itself."""

    name: str
    function: Callable[[Number], Number]
    low: Number
    high: Number
    degrees: tuple[int, int]
    bits: float

    def code(self) -> str:
        top, bottom, error = self._fit()
        if error > mp.mpf(2) ** -self.bits:
            raise ValueError(f"{self.name}: {self.degrees} give 2^{float(mp.log(error, 2)):.1f}")
        calls = (f"horner(x, {', '.join(split(c, 1)[0] for c in p)})" for p in (top, bottom))
        body = textwrap.fill(
            f"return {{{', '.join(calls)}}};",
            100,
            initial_indent=" " * 2,
            subsequent_indent=" " * 6,
            break_on_hyphens=False,
        )
        return (
            f"// For x in [{float(self.low):.6g}, {float(self.high):.6g}]. Degrees {self.degrees}, "
            f"error 2^{float(mp.log(error, 2)):.1f} before rounding.\n"
            f"template <class V>\nSTRICTOPS_INLINE Quotient<V> {self.name}(const V& x) {{\n"
            f"{body}\n}}"
        )

    def _fit(self) -> tuple[list[Number], list[Number], Number]:
        """Minimises (p − yq) / yq′ by least squares, q′ being the last step's q, and q(0) = 1."""
        m, n = self.degrees
        xs = chebyshev_nodes(self.low, self.high, NODES)
        ys = [self.function(x) for x in xs]
        powers = [[x**i for i in range(max(m, n) + 1)] for x in xs]
        rows = [
            [p / y for p in power[: m + 1]] + [-p for p in power[1 : n + 1]]
            for power, y in zip(powers, ys, strict=True)
        ]
        weights, qs = [mp.one] * NODES, [mp.one] * NODES
        columns = list(zip(*rows, strict=True))
        for step in range(SETTLING_STEPS + LAWSON_STEPS):
            weighted = [
                [c * w / q**2 for c, w, q in zip(column, weights, qs, strict=True)]
                for column in columns
            ]
            gram = [[mp.fdot(w, column) for column in columns] for w in weighted]
            solution = list(mp.lu_solve(gram, [mp.fsum(w) for w in weighted]))
            top, bottom = solution[: m + 1], [mp.one, *solution[m + 1 :]]
            qs = [mp.fdot(bottom, power) for power in powers]
            errors = [
                abs(mp.fdot(top, power) / (q * y) - 1)
                for power, q, y in zip(powers, qs, ys, strict=True)
            ]
            if step >= SETTLING_STEPS:
                weights = [w * e for w, e in zip(weights, errors, strict=True)]
        return top, bottom, max(errors)

"""Long binary expansions."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from mpmath import mp

from tools.fit.minimax import Number


@dataclass
class Digits:
    """`name(i)`: digit i of `value()` in base 2⁶⁴, where digit 0 is the integer part."""

    name: str
    value: Callable[[], Number]
    count: int

    def code(self) -> str:
        with mp.workprec(64 * (self.count + 1)):
            digits = [int(mp.ldexp(self.value(), 64 * i)) % 2**64 for i in range(self.count)]
        table = textwrap.fill(
            f"static constexpr uint64_t kDigits[] = {{{', '.join(map(hex, digits))}}};",
            100,
            initial_indent=" " * 2,
            subsequent_indent=" " * 6,
        )
        return f"STRICTOPS_INLINE uint64_t {self.name}(int i) {{\n{table}\n  return kDigits[i];\n}}"

"""The program that fits the transforms' polynomials."""

import pytest
from mpmath import mp

from tools.fit.__main__ import FITTED, header
from tools.fit.items import Root
from tools.fit.minimax import chebyshev_nodes, shortest_fit


# One spec with each kind of item. `python -m tools.fit --check` does them all, in half a minute.
@pytest.mark.parametrize("name", ["selu", "exponential", "mish"])
def test_committed_headers_are_what_their_specs_give(name):
    assert (FITTED / f"{name}.h").read_text(encoding="utf-8") == header(name)


@pytest.mark.parametrize(("bits", "terms"), [(10, 5), (24, 9), (45, 14)])
def test_a_fit_is_as_short_as_theory_allows_and_holds_between_its_nodes(bits, terms):
    # The best n terms miss eˣ on [−1, 1] by just over 2¹⁻ⁿ / n!.
    assert 2 ** (1 - terms) / mp.factorial(terms) < 2**-bits
    assert 2 ** (2 - terms) / mp.factorial(terms - 1) > 2**-bits
    with mp.workprec(200):
        xs = chebyshev_nodes(-1, 1, 100)
        fit = shortest_fit(xs, [mp.exp(x) for x in xs], [1] * len(xs), mp.mpf(2) ** -bits)
        assert len(fit) == terms
        for x in mp.linspace(-1, 1, 501):
            assert abs(sum(c * x**i for i, c in enumerate(fit)) - mp.exp(x)) < 2**-bits


def test_a_root_refuses_a_radius_where_the_offset_is_inexact():
    with mp.workprec(400), pytest.raises(ValueError, match="half of the root"):
        Root("Cosine", mp.cos, 1.5, 1.0).code()

"""Near-minimax polynomials: weighted least squares, reweighted by Lawson's iteration."""

from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import Any, TypeAlias

from mpmath import mp

Number: TypeAlias = Any  # mpmath's mpf, which has no annotations

MAX_TERMS = 60
LAWSON_STEPS = 8
# Least squares on Chebyshev nodes is within this factor of the best polynomial.
LAWSON_GAIN = 3


def chebyshev_nodes(low: Number, high: Number, count: int) -> list[Number]:
    """They exclude both ends, and the middle too if `count` is even."""
    middle, radius = (mp.mpf(high) + low) / 2, (mp.mpf(high) - low) / 2
    return [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * count)) for i in range(count)]


def _least_squares(
    xs: Sequence[Number], ys: Sequence[Number], weights: Sequence[Number]
) -> Iterator[tuple[list[Number], list[Number]]]:
    """Yields the coefficients and residuals for 1, 2, … terms, by orthogonal polynomials."""
    residuals, total = list(ys), list[Number]()
    values, basis = [mp.one] * len(xs), [mp.one]
    last_values, last_basis, last_norm = [mp.zero] * len(xs), list[Number](), mp.one
    while True:
        weighted = [w * v for w, v in zip(weights, values, strict=True)]
        norm = mp.fdot(weighted, values)
        share = mp.fdot(weighted, residuals) / norm
        residuals = [r - share * v for r, v in zip(residuals, values, strict=True)]
        total = [t + share * b for t, b in zip_longest(total, basis, fillvalue=0)]
        yield total, residuals
        raised = [x * v for x, v in zip(xs, values, strict=True)]
        alpha, beta = mp.fdot(weighted, raised) / norm, norm / last_norm

        def step(*terms: list[Number], a: Number = alpha, b: Number = beta) -> list[Number]:
            return [p - a * q - b * r for p, q, r in zip_longest(*terms, fillvalue=0)]

        values, last_values = step(raised, values, last_values), values
        basis, last_basis = step([mp.zero, *basis], basis, last_basis), basis
        last_norm = norm


def shortest_fit(
    xs: Sequence[Number], ys: Sequence[Number], scales: Sequence[Number], bound: Number
) -> list[Number]:
    """The fewest coefficients, lowest first, with |p(x) − y| ≤ bound · scale at every point."""

    def errors(residuals: list[Number]) -> list[Number]:
        return [abs(r / s) for r, s in zip(residuals, scales, strict=True)]

    start = [1 / s**2 for s in scales]
    for degree, (_, residuals) in enumerate(islice(_least_squares(xs, ys, start), MAX_TERMS)):
        if max(errors(residuals)) > LAWSON_GAIN * bound:
            continue
        weights = start
        for _ in range(LAWSON_STEPS):
            weights = [w * e for w, e in zip(weights, errors(residuals), strict=True)]
            coefficients, residuals = next(islice(_least_squares(xs, ys, weights), degree, None))
        if max(errors(residuals)) <= bound:
            return coefficients
    raise ValueError(f"{MAX_TERMS} terms do not reach an error of {mp.nstr(bound, 3)}")

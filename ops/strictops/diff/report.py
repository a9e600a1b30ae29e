"""The comparison as a table, or as JSON."""

import json
import math
from collections import Counter
from dataclasses import asdict
from typing import Any

from tabulate import tabulate

from ..closeness import Mismatch
from .compare import Criteria, Entry


def printable(text: str) -> str:
    """With escapes for whatever a terminal would obey or hide: a file chooses its own names."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def shown_name(name: str) -> str:
    return printable(name) if name and name == name.strip() else f'"{printable(name)}"'


def _cell(side: dict[str, Any] | None) -> str:
    if side is None:
        return ""
    if "value" not in side:
        return f"{side['dtype']} {side['shape']}"
    return printable(side["value"][:40] + "..." * (len(side["value"]) > 40))


def _row(entry: Entry) -> list[str]:
    row = [shown_name(entry.name), entry.status, _cell(entry.a), _cell(entry.b)]
    if (report := entry.mismatch) is None:
        return row + [""] * 5
    maxima = (f"{value:.3g}" for value in (report.max_abs, report.max_rel, report.max_ulp))
    return [*row, f"{report.count:,}", f"{report.nonfinite:,}", *maxima]


def as_text(entries: list[Entry]) -> str:
    """A row for each entry that does not agree, and a line that counts them all."""
    counts = Counter(entry.status for entry in entries)
    summary = f"{len(entries):,} {'entry' if len(entries) == 1 else 'entries'}"
    if entries:
        summary += ": " + ", ".join(f"{count:,} {status}" for status, count in counts.items())
    rows = [_row(entry) for entry in entries if not entry.agrees]
    if not rows:
        return summary
    headers = ["name", "status", "A", "B", "count", "NaN/inf", "max abs", "max rel", "max ULP"]
    table = tabulate(rows, headers, disable_numparse=True, colalign=["left"] * 4 + ["right"] * 5)
    return f"{table}\n\n{summary}"


def _without_infinities(value: Any) -> Any:
    """JSON has no number for them."""
    if isinstance(value, dict):
        return {key: _without_infinities(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_infinities(item) for item in value]
    return "inf" if value == math.inf else value


def as_json(entries: list[Entry], criteria: Criteria) -> str:
    document = {
        "agree": all(entry.agrees for entry in entries),
        "rtol": criteria.rtol,
        "atol": criteria.atol,
        "bitwise": criteria.bitwise,
        "ulp_bounds": Mismatch.ULP_BOUNDS,
        "entries": [asdict(entry) for entry in entries],
    }
    return json.dumps(_without_infinities(document), allow_nan=False)

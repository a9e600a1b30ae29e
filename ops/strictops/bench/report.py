"""The benchmark's results as tables and as a chart."""

import statistics
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from .measure import Result


def _times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.2f}×"


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"


def _memory(result: Result) -> str:
    return ", ".join(
        f"{name} " + "+".join(f"{size / 2**20:.0f}" for size in sides.values())
        for name, sides in result.extra_bytes.items()
    )


def _groups(results: Sequence[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.group, []).append(result)
    return groups


def _peers(results: Sequence[Result]) -> list[str]:
    return list(dict.fromkeys(peer for result in results for peer in result.peer_seconds))


def row_table(results: Sequence[Result]) -> str:
    peers = _peers(results)
    return tabulate(
        [
            [
                result.group,
                result.name + ("" if result.correct else " (WRONG RESULT)"),
                f"{result.seconds * 1e6:,.1f}",
                _percent(result.share),
                *(_times(result.speedup(peer)) for peer in peers),
                _memory(result),
            ]
            for result in results
        ],
        ["group", "row", "µs", "of floor", *(f"vs {peer}" for peer in peers), "extra MiB"],
        tablefmt="github",
        disable_numparse=True,
    )


def _worst(rows: Sequence[Result]) -> str:
    ratios = [
        (seconds / row.seconds, row.name, peer)
        for row in rows
        for peer, seconds in row.peer_seconds.items()
    ]
    if not ratios:
        return ""
    ratio, name, peer = min(ratios)
    return f"{_times(ratio)} of {peer}: {name}"


def group_table(results: Sequence[Result]) -> str:
    peers = _peers(results)
    lines = []
    for group, rows in _groups(results).items():
        shares = [row.share for row in rows if row.share]
        speedups = [[ratio for row in rows if (ratio := row.speedup(peer))] for peer in peers]
        lines.append(
            [
                group,
                len(rows),
                _percent(statistics.median(shares)) if shares else "",
                *(_times(statistics.geometric_mean(each)) if each else "" for each in speedups),
                _worst(rows),
            ]
        )
    means = [f"vs {peer}, geometric mean" for peer in peers]
    headers = ["group", "rows", "median of floor", *means, "worst against any peer"]
    return tabulate(lines, headers, tablefmt="github")


def plot(results: Sequence[Result], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    groups = {
        group: ratios
        for group, rows in _groups(results).items()
        if (ratios := [ratio for row in rows if (ratio := row.speedup("torch"))])
    }
    figure = Figure(figsize=(8, 1.2 + 0.3 * len(groups)), layout="constrained")
    axes = figure.subplots()
    for place, ratios in enumerate(groups.values()):
        axes.scatter(ratios, [place] * len(ratios), s=14, alpha=0.5, color="tab:blue")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_yticks(range(len(groups)), list(groups))
    axes.invert_yaxis()
    axes.set_xlabel("speed against torch eager, a dot for each row")
    axes.set_title(title, fontsize="medium")
    figure.savefig(path, dpi=110)

"""The benchmark's command and its checks. Nothing here depends on how long a row takes."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

QUICKLY = ["--device", "cpu", "--megabytes", "1", "--repeats", "1", "--peers", "torch"]
# In a process of its own, since it changes how malloc keeps memory.
RUN = (
    "import sys, strictops; from strictops.bench.command import main; {}; exit(main(sys.argv[1:]))"
)


def bench(*arguments, first="pass"):
    command = [sys.executable, "-c", RUN.format(first), *QUICKLY, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_every_row_of_the_sample_is_right_and_is_reported(tmp_path):
    done = bench("--json", tmp_path / "rows.json")
    assert done.returncode == 0, done.stderr
    rows = json.loads((tmp_path / "rows.json").read_text())["rows"]
    assert {"cast", "transpose", "compare", "count_if"} <= {row["group"] for row in rows}
    for row in rows:
        assert row["correct"]
        assert row["name"] in done.stdout
        assert set(row["peer_seconds"]) == {"torch"}


@pytest.mark.parametrize(
    ("row", "sabotage"),
    [
        ("float32 transform: exp,", "strictops.exp = strictops.expm1"),
        ("16-bit backward: tanh, bfloat16", "strictops.tanh = strictops.sigmoid"),
        ("cast: float32 to int16", "strictops.copy_ = lambda dst, src: dst"),
        (
            "cast options: float32 to int8",
            "c = strictops.copy_; strictops.copy_ = lambda d, s, **_: c(d, s)",
        ),
        ("random layout: x < y, float32", "strictops.lt = strictops.gt"),
        ("random layout: cast into", "strictops.copy_ = lambda dst, src: dst"),
        ("strided: into", "strictops.copy_ = lambda dst, src: dst"),
    ],
)
def test_a_wrong_result_fails_the_run(tmp_path, row, sabotage):
    done = bench("--filter", f"^{row}", "--json", tmp_path / "rows.json", first=sabotage)
    assert done.returncode == 1
    rows = json.loads((tmp_path / "rows.json").read_text())["rows"]
    assert {row["correct"] for row in rows} == {False}


def test_a_filter_that_matches_nothing_is_refused():
    done = bench("--filter", "no such row")
    assert done.returncode == 2
    assert "no row for cpu matches 'no such row'" in done.stderr


def test_the_scaling_report_has_a_line_for_the_chosen_row():
    arguments = ["--filter", "^float32 transform: exp,", "--megabytes", "16", "--pool", "1"]
    done = subprocess.run(
        [sys.executable, "-m", "tools.scaling", *arguments, "--rounds", "1"],
        capture_output=True,
        text=True,
        check=True,
        cwd=Path(__file__).parents[1],
    )
    head, _, line = (text.strip("| ").split("|") for text in done.stdout.splitlines())
    assert (head[-1].strip(), line[0].strip()) == (
        "busiest of 1",
        "float32 transform: exp, float32",
    )


def survey(*arguments, first="pass"):
    program = f"import strictops; from tools.survey import main; {first}; main()"
    command = [sys.executable, "-c", program, *arguments]
    root = Path(__file__).parents[1]
    return subprocess.run(command, capture_output=True, text=True, check=False, cwd=root)


def test_the_survey_sums_up_each_kind():
    done = survey("--cases", "2")
    assert done.returncode == 0, done.stderr
    summary = done.stdout.split("\n\n")[0].splitlines()[2:]
    assert [line.split("|")[2].strip() for line in summary] == ["2"] * 7


@pytest.mark.parametrize(
    ("kind", "sabotage"),
    [
        ("casts of short rows", "strictops.copy_ = lambda dst, src: dst"),
        ("masks of slices and steps", "strictops.lt = strictops.logical_and = strictops.gt"),
    ],
)
def test_the_survey_stops_at_a_wrong_result(kind, sabotage):
    done = survey("--kinds", kind, first=sabotage)
    assert done.returncode == 1
    assert f"wrong result: {kind}" in done.stderr

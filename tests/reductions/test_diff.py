import argparse
import dataclasses
import json
import math
import re
import subprocess
import sys
from pathlib import Path

import exact_closeness
import pytest
import torch
from safetensors.torch import save_file

from strictops import diff
from strictops.diff import checkpoints, compare


def save_sharded(tensors, path):
    path.mkdir()
    shards = {name: f"model-{i % 2}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(shards.values()):
        save_file({name: t for name, t in tensors.items() if shards[name] == shard}, path / shard)
    (path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))


def save_legacy(tensors, path):
    torch.save(tensors, path, _use_new_zipfile_serialization=False)


FORMATS = [save_file, save_sharded, torch.save, save_legacy]


@pytest.fixture
def run(tmp_path, capsys):
    """Saves two checkpoints and compares them. Gives the status, the output and the errors."""
    paths = (tmp_path / f"checkpoint{i}" for i in range(100))

    def run(a, b, *options, save=(save_file, save_file)):
        files = [given if isinstance(given, Path) else next(paths) for given in (a, b)]
        for given, path, write in zip((a, b), files, save, strict=True):
            if given is not path:
                write(given, path)
        return diff.main([*map(str, files), *map(str, options)]), *capsys.readouterr()

    return run


def entries_in(output):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return {e["name"]: e for e in json.loads(output, parse_constant=refuse)["entries"]}


def weights():
    return {"w": torch.arange(12.0).view(3, 4) / 7, "b": torch.ones(4), "steps": torch.tensor(3)}


@pytest.mark.parametrize("save", FORMATS)
def test_formats(run, save, device):
    options = {"save": (save, save_file)}
    assert run(weights(), weights(), "--device", device, **options) == (
        0,
        "3 entries: 3 equal\n",
        "",
    )
    halved = {name: t.bfloat16() for name, t in weights().items()}
    status, out, _ = run(halved, weights(), "--device", device, **options)
    assert status == 1 and re.search(
        r"^w +differs +bfloat16 \[3, 4\] +float32 \[3, 4\] +10 ", out, re.M
    )
    assert run(halved, weights(), "--rtol", 2**-8, **options)[0] == 0
    assert run(halved, weights(), "--atol", 0.01, **options)[0] == 0


def test_missing_keys_and_shapes(run):
    other = {"w": torch.zeros(4, 3), "b": torch.ones(4), "new": torch.ones(0)}
    status, out, _ = run(weights(), other, "--json")
    assert status == 1 and {name: e["status"] for name, e in entries_in(out).items()} == {
        "w": "shape differs",
        "b": "equal",
        "steps": "only in A",
        "new": "only in B",
    }


def test_bitwise(run):
    a, b = {"x": torch.tensor([math.nan, 0.0])}, {"x": torch.tensor([math.nan, -0.0])}
    assert run(a, b)[0] == 0 and run(a, a, "--bitwise")[0] == 0
    status, out, _ = run(a, b, "--bitwise", "--json")
    assert status == 1 and entries_in(out)["x"]["mismatch"]["first_index"] == [1]
    assert "1 dtype differs" in run(a, {"x": a["x"].double()}, "--bitwise")[1]


@pytest.mark.parametrize("box", [1, 7, 30, 64])
def test_boxes_add_up_to_the_whole(run, monkeypatch, box):
    monkeypatch.setattr(compare, "BOX_ELEMENTS", box)
    monkeypatch.setattr(checkpoints, "WINDOW_BYTES", 256)
    x, y = torch.randint(1, 4, (5, 6, 4)).permute(2, 1, 0), torch.randint(1, 4, (4, 6, 5)).half()
    x[0], y[0], y[3, 2, 1] = 1, 1, math.inf
    out = run({"x": x}, {"x": y}, "--json", save=(torch.save, save_file))[1]
    expected = dataclasses.asdict(exact_closeness.report(x, y))
    assert entries_in(out)["x"]["mismatch"] == json.loads(json.dumps(expected))


def test_whatever_else_torch_saves(run):
    def state(scale):
        values = torch.ones(2) * scale
        model = {"c": values.cfloat().conj(), "odd": values.to(torch.float8_e5m2fnuz)}
        return {
            "model": model,
            "groups": [{"lr": scale}],
            "p": torch.nn.Parameter(values),
            "tag": None,
        }

    both = {"save": (torch.save, torch.save)}
    assert run(state(1), state(1), **both)[0] == 0
    entries = entries_in(run(state(1), state(0), "--json", **both)[1])
    assert [name for name, e in entries.items() if e["status"] == "differs"] == [
        "model.c",
        "model.odd",
        "groups.0.lr",
        "p",
    ]
    assert entries["p"]["mismatch"]["max_rel"] == "inf"
    sparse = {"s": torch.ones(2).to_sparse()}
    status, _, err = run(sparse, sparse, **both)
    assert status == 2 and "s was not compared" in err


def test_names_are_plain_text(run, tmp_path):
    names = ["\x1b[2Jclear", "two\nlines", "\u202eback", "$\\bad{$", "1e5", "", "权重"]
    a, b = ({name: torch.full((2,), value) for name in names} for value in (1.0, 2.0))
    status, out, err = run(a, b, "--plot", tmp_path / "errors.svg")
    assert (status, err) == (1, "") and all(line.isprintable() for line in out.split("\n"))
    shown = {line.split()[0] for line in out.splitlines()[2:-2]}
    assert shown == {r"\x1b[2Jclear", r"two\nlines", r"\u202eback", "$\\bad{$", "1e5", '""', "权重"}
    assert "Error by tensor" in (tmp_path / "errors.svg").read_text()
    assert entries_in(run(a, b, "--json")[1]).keys() == set(names)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tensors", [{}, weights()])
def test_a_plot_of_no_errors(run, tmp_path, tensors):
    assert run(tensors, tensors, "--plot", tmp_path / "errors.png")[0] == 0
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")


def cut_off(save):
    def write(path):
        save({"w": torch.ones(1000)}, path)
        path.write_bytes(path.read_bytes()[:-2000])

    return write


def without_a_shard(path):
    save_sharded(weights(), path)
    (path / "model-1.safetensors").unlink()


def with_a_name_twice(path):
    path.mkdir()
    for name in "ab":
        save_file(weights(), path / f"{name}.safetensors")


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "No such file"),
        (Path.touch, "empty or cut off"),
        (Path.mkdir, "has no .safetensors files"),
        (lambda path: path.write_text("some other kind of file"), "neither a safetensors file"),
        (lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "LFS pointer"),
        *((cut_off(save), "cut off") for save in (save_file, torch.save, save_legacy)),
        (lambda path: torch.save(argparse.Namespace(), path), "holds a argparse.Namespace"),
        (lambda path: torch.save({"a.b": 1, "a": {"b": 2}}, path), "both named a.b"),
        (without_a_shard, "model-1.safetensors: No such file"),
        (with_a_name_twice, "which a.safetensors has too"),
    ],
)
def test_a_bad_file_gets_one_line(run, tmp_path, write, cause):
    write(tmp_path / "bad")
    status, out, err = run(weights(), tmp_path / "bad")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err and str(tmp_path / "bad") in err


def test_bad_options(run, tmp_path, monkeypatch):
    for option, value in (
        ("--device", "cuda:99"),
        ("--plot", "x.doc"),
        ("--plot", tmp_path / "no/x.png"),
    ):
        status, out, err = run(weights(), weights(), option, value)
        assert (status, out) == (2, "") and f"{option} is {value}" in err
    for options in (["--rtol=-1"], ["--atol=nan"], ["--bitwise", "--atol=1"]):
        with pytest.raises(SystemExit, match="2"):
            run(weights(), weights(), *options)
    save_file(weights(), tmp_path / "a")
    monkeypatch.setitem(sys.modules, "safetensors", None)
    assert "strictops[checkpoints]" in run(tmp_path / "a", tmp_path / "a")[2]


MEASURE_GROWTH = """
import re, sys
from strictops.diff import checkpoints, compare, main
checkpoints.WINDOW_BYTES, compare.BOX_ELEMENTS = 4 << 20, 1 << 20
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
main(sys.argv[1:3])
before = peak()
assert main(sys.argv[3:5]) == 0
print(peak() - before)
"""


def test_memory_does_not_grow_with_the_checkpoint(tmp_path):
    paths = []
    for count in (2 << 20, 16 << 20):
        tensors = {"one": torch.ones(count), **{str(i): torch.ones(count // 16) for i in range(16)}}
        for save in (save_file, torch.save):
            paths.append(tmp_path / f"{count}.{save.__name__}")
            save(tensors, paths[-1])
    done = subprocess.run(
        [sys.executable, "-c", MEASURE_GROWTH, *paths], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    # The second pair of files is 224 MiB larger than the first.
    assert int(done.stdout.split()[-1]) < 32 << 20

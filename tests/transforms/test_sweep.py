"""The sweep and the error measure can be trusted: they hold the truth, and they see a fault."""

import json

import numpy as np
import pytest
import torch
from transform_checks import PLAIN, assert_none, each_dtype

import strictops
from tools import reference
from tools.accuracy.inputs import sample
from tools.accuracy.truth import Truth, name_of, round_to
from tools.sweep import __main__ as command
from tools.sweep import checker
from tools.sweep.sweep import INPUTS, RECORD, Sweep

CHUNK = 1 << 16


@pytest.mark.parametrize("name", PLAIN)
def test_enclosures_hold_the_true_value_with_room_to_spare(name):
    x = sample(name, (), torch.float32, 1500)
    x = x[x.isfinite() & (x != 0)]
    one, other = checker.enclose(name, x.numpy())
    exact = reference.exact_many(name, x.tolist())
    want = np.array(exact, dtype=float)
    # A single value, or one far outside float32, need only round as the truth does.
    measured = (one != other) & (abs(want) > 2.0**-152) & (abs(want) < 2.0**129)
    with np.errstate(invalid="ignore"):
        roomy = abs(want - (one + other) / 2) <= abs(one - other) / 8
    assert_none(measured & ~roomy, "are near an end", x=x, one=one, other=other, want=want)
    for place in np.flatnonzero(~measured):
        right = reference.rounded(name, x[place].item(), "float32")
        ends = round_to(np.array([one[place], other[place]]), "float32").tolist()
        assert list(map(repr, ends)) == [repr(right)] * 2, x[place].item()


def with_fault(name, at, change):
    def op(x, out):
        getattr(strictops, name)(x, out=out)
        results = out.view(torch.int32)
        place = x.view(torch.int32) == np.uint32(at).view(np.int32).item()
        results[place] = change(results[place])

    return op


@pytest.mark.parametrize(
    ("name", "at", "change"),
    [
        pytest.param("exp", 0x3F801234, lambda bits: bits + 1, id="one ULP up"),
        pytest.param("sin", 0xFE80FFFF, lambda bits: bits - 1, id="one ULP down"),
        pytest.param("silu", 0x00000001, lambda bits: bits - 1, id="a near-tie by rule"),
        pytest.param("sigmoid", 0x34000000, lambda bits: bits + 1, id="a near-tie by MPFR"),
        pytest.param("gelu", 0xC2000000, lambda bits: bits & 0, id="the sign of an underflow"),
        pytest.param("tanh", 0x80000000, lambda bits: bits & 0, id="the sign of zero"),
        pytest.param("log", 0xBF800000, lambda bits: bits + 1, id="another NaN"),
        pytest.param("atan", 0x7F800000, lambda bits: bits - 1, id="at infinity"),
    ],
)
def test_one_planted_fault_is_caught(name, at, change, device):
    start = at // CHUNK * CHUNK
    sound, faulty = Sweep(name), Sweep(name)
    sound.check(getattr(strictops, name), start, start + CHUNK, device)
    faulty.check(with_fault(name, at, change), start, start + CHUNK, device)
    assert (sound.checked, sound.wrong) == (CHUNK, [])
    assert [entry[0] for entry in faulty.wrong] == [at]
    assert faulty.digest != sound.digest


def test_the_command_resumes_and_reports(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)
    path, argv = tmp_path / "hardtanh.json", ["hardtanh", "--state", str(tmp_path)]
    nearly_done = Sweep("hardtanh", checked=INPUTS - 2**26)
    nearly_done.save(path)
    assert command.main(argv) == 0
    assert Sweep.load(path).proved
    assert "hardtanh: 0 wrong in 4,294,967,296 inputs" in capsys.readouterr().out

    nearly_done.save(path)
    monkeypatch.setattr(strictops, "hardtanh", strictops.rint)
    assert command.main(argv) == 1
    assert not Sweep.load(path).proved
    assert "not -0x1.0000000000000p+0" in capsys.readouterr().out


@each_dtype
def test_the_vectorised_error_is_the_references(dtype):
    x = sample("exp", (), dtype, 2000)
    exact = reference.exact_many("exp", x.tolist())
    near = strictops.exp(x)
    for result in (near, near * (1 + torch.finfo(dtype).eps), near.nan_to_num(), near.roll(1)):
        pairs = zip(result.tolist(), exact, strict=True)
        want = np.array([reference.ulp_error(got, truth, name_of(dtype)) for got, truth in pairs])
        got = Truth.of_values(exact).errors(result)
        np.testing.assert_allclose(got.clip(max=1e9), want.clip(max=1e9), rtol=1e-9, atol=1e-9)


def test_the_record_shows_every_function_swept_to_zero():
    record = json.loads(RECORD.read_text())
    outcomes = {name: (entry["checked"], entry["wrong"]) for name, entry in record.items()}
    assert outcomes == dict.fromkeys(PLAIN, (INPUTS, 0))

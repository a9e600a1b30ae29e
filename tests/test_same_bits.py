"""No instruction set, thread count, layout, device or FPU mode moves a result from its hash."""

import json
import os
import subprocess
import sys

import pytest
import torch

import strictops
from strictops import verify


def with_holes(bits):
    return torch.stack([bits, bits], dim=-1)[..., 0]


def unaligned_rows(bits):
    return torch.nn.functional.pad(bits, (1, 2))[:, 1:-2]


def transposed(bits):
    return bits.t().contiguous().t()


@pytest.mark.parametrize("arrange", [torch.clone, with_holes, unaligned_rows, transposed])
def test_layouts(arrange, device):
    assert verify.differences(verify.hashes(device, arrange)) == []


@pytest.fixture
def threads(request):
    before = torch.get_num_threads()
    torch.set_num_threads(request.param)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize("threads", [1, 3], indirect=True)
def test_thread_counts(threads):
    assert verify.differences(verify.hashes("cpu")) == []


def run_python(*arguments, **environment):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("instruction_set", strictops.info().instruction_sets)
def test_instruction_sets(instruction_set):
    output = run_python("-m", "strictops", "verify", "--device=cpu", STRICTOPS_CPU=instruction_set)
    count = len(json.loads(verify.HASHES.read_text()))
    assert output == f"cpu ({instruction_set}): {count} of {count} hashes match\n"


# In a new process, so that the pool's threads inherit the mode, and tables are first made under it.
FLUSHED = """
import sys, torch
from strictops import verify
tiny = torch.tensor([1], dtype=torch.int32).view(torch.float32)
assert torch.set_flush_denormal(True)
torch.set_num_threads(2)
print(verify.differences(verify.hashes(sys.argv[1])))
assert (tiny * 2).view(torch.int32) == 0, "the mode was not put back"
"""


def test_flush_denormal(device):
    assert run_python("-c", FLUSHED, str(device)) == "[]\n"


def test_verify_reports_one_wrong_bit(monkeypatch, capsys):
    def faulty(x):
        result = right(x)
        if x.dtype == torch.float64:
            result.detach().view(torch.int64)[-1, -1] ^= 1
        return result

    right = strictops.erf
    monkeypatch.setattr(strictops, "erf", faulty)
    assert verify.main(["--device", "cpu"]) == 1
    assert capsys.readouterr().out.splitlines()[1:] == ["  differs: erf float64"]


def test_verify_refuses_a_device_that_is_not_there(capsys):
    with pytest.raises(SystemExit):
        verify.main(["--device", "cuda:99"])
    assert "cuda:99" in capsys.readouterr().err

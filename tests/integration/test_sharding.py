"""DTensors give the bits of whole tensors. Each rank runs sharded_checks.py."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from op_table import CASES, COMPILER, FAMILIES, each_family

HERE = Path(__file__).parent
ENVIRONMENT = {
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
    "CXX": COMPILER,
}


@pytest.fixture(
    scope="module",
    params=[(2, "cpu"), pytest.param((4, "cpu"), marks=pytest.mark.slow), (2, "cuda")],
    ids=["two_ranks", "two_by_two_ranks", "two_gpus"],
)
def reports(request, tmp_path_factory):
    count, device_type = request.param
    if device_type == "cuda":
        request.getfixturevalue("second_gpu")
    folder = tmp_path_factory.mktemp("ranks")
    ranks = [
        subprocess.Popen(
            [
                sys.executable,
                HERE / "sharded_checks.py",
                str(rank),
                str(count),
                device_type,
                folder,
            ],
            env=os.environ | ENVIRONMENT | {"LOCAL_RANK": str(rank)},
        )
        for rank in range(count)
    ]
    try:
        assert [rank.wait(timeout=900) for rank in ranks] == [0] * count
    finally:
        for rank in ranks:
            rank.kill()
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(count)]


def assert_passed(reports, names):
    failed = [f"{name} {report[name][0]}" for report in reports for name in names if report[name]]
    assert not failed, "\n".join(failed)


@each_family
def test_ops(family, reports):
    assert_passed(reports, [str(case) for case in FAMILIES[family]])


def test_the_other_checks(reports):
    names = reports[0].keys() - {str(case) for case in CASES}
    assert names
    assert_passed(reports, names)


def test_the_example():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    address = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    printed = subprocess.check_output(
        [*torchrun, *address, HERE.parents[1] / "examples/sharded.py"],
        env=os.environ | ENVIRONMENT,
        text=True,
        timeout=600,
    )
    assert "overflowed in float16: 1\n" in printed
    assert "the first at (1000, 7)" in printed
    assert "the same bits as in one process: True" in printed

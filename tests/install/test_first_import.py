"""The first import of an install that has no binding. A script stands in for the compiler."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import strictops

NOTICE = "building its binding"
PROGRAM = """
import strictops, torch
assert strictops.exp(torch.zeros(1)) == 1
print(strictops.info().binding)
"""

# Logs each step, leaves half an output while the file `hold` exists, then gives the real binding.
COMPILER = """#!/bin/sh
for output; do :; done
echo "$output" >> {root}/steps
echo unfinished > "$output"
while [ -e {root}/{hold} ]; do sleep 0.1; done
cp {binding} "$output"
"""


class Install:
    def __init__(self, root):
        self.root, self.package = root, root / "site/strictops"
        ignored = shutil.ignore_patterns("binding-*", "__pycache__")
        shutil.copytree(Path(strictops.__file__).parent, self.package, ignore=ignored)
        for folder in ("home", "tmp"):
            (root / folder).mkdir()

    def compiler(self, hold="hold"):
        path = self.root / f"c++-{hold}"
        if not path.exists():
            path.write_text(
                COMPILER.format(root=self.root, hold=hold, binding=strictops.info().binding)
            )
            path.chmod(0o755)
        return str(path)

    def start(self, **variables):
        inherited = {
            k: v for k, v in os.environ.items() if k not in ("STRICTOPS_CACHE", "XDG_CACHE_HOME")
        }
        own = {
            "PYTHONPATH": self.package.parent,
            "PYTHONDONTWRITEBYTECODE": "1",
            "HOME": self.root / "home",
            "TMPDIR": self.root / "tmp",
            "CXX": self.compiler(),
        }
        return subprocess.Popen(
            [sys.executable, "-c", PROGRAM],
            env=inherited | own | variables,
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, status=0, **variables):
        return output_of(self.start(**variables), status)

    def steps(self):
        log = self.root / "steps"
        return log.read_text().split() if log.exists() else []

    def files(self):
        return {path: path.stat().st_mtime_ns for path in self.package.rglob("*")}


def output_of(process, status=0):
    output, _ = process.communicate(timeout=300)
    assert process.returncode == status, output
    return output


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def install(tmp_path):
    yield Install(tmp_path)
    for hold in tmp_path.glob("hold*"):
        hold.unlink()


def is_at_the_lock(process):
    files = Path(f"/proc/{process.pid}/fd").iterdir()
    with contextlib.suppress(FileNotFoundError):
        return any(file.readlink().suffix == ".lock" for file in files)


def test_processes_that_start_together_build_once_and_later_ones_need_no_compiler(install):
    (install.root / "hold").touch()
    processes = [install.start() for _ in range(3)]
    wait_until(lambda: all(map(is_at_the_lock, processes)))
    (install.root / "hold").unlink()
    outputs = [output_of(process) for process in processes]
    assert sum(NOTICE in output for output in outputs) == 1
    assert install.steps().count("binding.so") == 1

    output = install.run(CXX="no-such-compiler", NINJA="no-such-ninja")
    assert NOTICE not in output
    assert str(install.root / "home/.cache/strictops") in output


def test_a_killed_build_whose_compiler_lives_on(install):
    (install.root / "hold-first").touch()
    first = install.start(CXX=install.compiler("hold-first"))
    wait_until(install.steps)
    first.kill()
    first.wait()
    first.stdout.close()
    assert NOTICE in install.run()
    assert not list(install.root.glob("home/.cache/strictops/*.build-*"))


def test_neither_the_install_nor_a_home_is_written(install):
    before = install.files()
    # Under a file, where not even root can make a directory.
    output = install.run(HOME=install.package / "py.typed")
    assert str(install.root / f"tmp/strictops-{os.getuid()}") in output
    assert install.files() == before


def test_a_temporary_directory_that_others_can_write_is_not_trusted(install):
    shared = install.root / f"tmp/strictops-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    shutil.copy(strictops.info().binding, shared)
    output = install.run(status=1, HOME=install.package / "py.typed")
    assert "others can write" in output
    assert "Set STRICTOPS_CACHE" in output


def test_a_binding_for_another_torch_is_not_loaded(install):
    (install.package / "lib/binding-2.10.0-0123456789abcdef.so").write_text("undefined symbols")
    output = install.run(STRICTOPS_CACHE=install.root / "chosen")
    assert NOTICE in output
    assert str(install.root / "chosen") in output


def test_without_a_compiler_it_says_what_to_install(install):
    output = install.run(status=1, CXX="", PATH=install.root / "tmp")
    assert "ImportError" in output
    assert "apt install g++" in output


def test_a_failed_build_shows_the_compilers_words_and_is_not_kept(install):
    broken = install.root / "broken"
    broken.write_text("#!/bin/sh\necho the compiler is out of memory >&2\nexit 1\n")
    broken.chmod(0o755)
    assert "the compiler is out of memory" in install.run(status=1, CXX=broken)
    assert not list(install.root.glob("home/.cache/strictops/*.so"))


LIGHT_IMPORT = """
import sys, torch
before = set(sys.modules)
import strictops
print(*set(sys.modules) - before)
assert not torch.cuda.is_initialized()
assert "kernels_cuda" not in open("/proc/self/maps").read()
"""


def test_importing_loads_nothing_heavy():
    added = subprocess.check_output([sys.executable, "-c", LIGHT_IMPORT], text=True).split()
    packages = {name.partition(".")[0] for name in added} - sys.stdlib_module_names
    assert packages == {"strictops"}, added

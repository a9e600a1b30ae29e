"""Compiles and links shared libraries through ninja."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# A source named *_shard.* is compiled this many times, each for a part of its kernels.
SHARDS = 8


class BuildError(RuntimeError):
    pass


@dataclass(frozen=True)
class Library:
    file_name: str
    sources: Sequence[Path]
    compiler: Sequence[str]
    flags: Sequence[str]
    link_flags: Sequence[str] = ()
    shard_flags: Sequence[str] = ()
    unity: bool = False
    """Whether all sources are compiled as one file, so that their headers are parsed once."""


def find_program(variable: str, default: str, remedy: str) -> list[str]:
    """The command in an environment variable, such as CXX, or else the default."""
    command = shlex.split(os.environ.get(variable) or default)
    # An environment that was not activated still has its own programs.
    path = os.pathsep.join([os.environ.get("PATH", ""), str(Path(sys.executable).parent)])
    found = shutil.which(command[0], path=path)
    if found is None:
        raise BuildError(f"strictops needs {command[0]} to build, and cannot find it. {remedy}")
    return [found, *command[1:]]


def _escaped(path: str) -> str:
    return path.replace("$", "$$").replace(" ", "$ ").replace(":", "$:")


def _command(*words: str) -> str:
    return shlex.join(words).replace("$", "$$")


def _write_if_changed(path: Path, text: str) -> None:
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def _units(library: Library, source_root: Path, directory: Path) -> dict[Path, Path]:
    """The files to compile, by the name that their objects take."""
    sources = {source.relative_to(source_root): source for source in library.sources}
    if not library.unity:
        return sources
    name = Path(library.file_name).with_suffix(".cpp")
    _write_if_changed(directory / name, "".join(f'#include "{source}"\n' for source in sources))
    return {name: directory / name}


def _statements(library: Library, source_root: Path, directory: Path) -> list[str]:
    def relative(path: Path) -> str:
        return os.path.relpath(path.resolve(), directory.resolve())

    compile_command = _command(*library.compiler, *library.flags, f"-I{relative(source_root)}")
    shards = [
        _command(*library.shard_flags, f"-DSTRICTOPS_SHARD={i}", f"-DSTRICTOPS_SHARDS={SHARDS}")
        for i in range(SHARDS)
    ]
    lines, objects = [], []
    for name, source in _units(library, source_root, directory).items():
        for index, defines in enumerate(shards if source.stem.endswith("_shard") else [""]):
            objects.append(_escaped(f"{Path(library.file_name).stem}/{name}.{index}.o"))
            lines += [
                f"build {objects[-1]}: compile {_escaped(relative(source))}",
                f"  run = {compile_command} {defines}",
            ]
    return [
        *lines,
        f"build {library.file_name}: link {' '.join(objects)}",
        f"  run = {_command(*library.compiler)}",
        f"  flags = {_command(*library.link_flags)}",
    ]


def _job_flags() -> list[str]:
    jobs = os.environ.get("MAX_JOBS")
    if jobs and not (jobs.isdecimal() and int(jobs) > 0):
        raise BuildError(f"MAX_JOBS is {jobs!r}; expected a whole number above 0")
    return [f"-j{jobs}"] if jobs else []


def build(
    libraries: Sequence[Library],
    source_root: Path,
    directory: Path,
    *,
    show: Literal["progress", "warnings", "nothing"],
) -> None:
    """Brings each library up to date in `directory`, with MAX_JOBS jobs if that is set."""
    lines = [
        "rule compile",
        "  command = $run -MD -MF $out.d -c $in -o $out",
        "  depfile = $out.d",
        "  deps = gcc",
        "  description = $out",
        "rule link",
        "  command = $run -shared $in $flags -o $out",
        "  description = $out",
    ]
    directory.mkdir(parents=True, exist_ok=True)
    for library in libraries:
        lines += _statements(library, source_root, directory)
    (directory / "build.ninja").write_text("\n".join(lines) + "\n")

    done = subprocess.run(
        [
            *find_program("NINJA", "ninja", "Run `pip install ninja`."),
            *_job_flags(),
            *([] if show == "progress" else ["--quiet"]),
        ],
        cwd=directory,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if show == "nothing" else None,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        raise BuildError(f"strictops failed to build in {directory}\n{done.stdout or ''}")

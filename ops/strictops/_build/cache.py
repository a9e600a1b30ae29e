"""Keeps libraries that are built after the install, for any number of processes at once."""

import fcntl
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import ninja


def _private_temporary_directory() -> Path:
    return Path(tempfile.gettempdir()) / f"strictops-{os.getuid()}"


def _directories() -> list[Path]:
    if chosen := os.environ.get("STRICTOPS_CACHE"):
        return [Path(chosen).expanduser().resolve()]
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    # A container's user often has no home, or one that is read-only.
    return [*([home / "strictops"] if home.is_absolute() else []), _private_temporary_directory()]


def _check_trusted(directory: Path) -> None:
    """Anyone could have made the temporary directory, and what is in it gets run."""
    if directory != _private_temporary_directory():
        return
    status = directory.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o022:
        raise PermissionError(f"others can write to {directory}")


def _holds(directory: Path, name: str) -> bool:
    try:
        _check_trusted(directory)
        return (directory / name).is_file()
    except OSError:
        return False


def _build(target: Path, source_root: Path, library: ninja.Library, notice: str) -> None:
    private = target.parent == _private_temporary_directory()
    target.parent.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
    _check_trusted(target.parent)
    # The kernel releases this lock when its holder dies, however it dies.
    with target.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if target.exists():
            return
        print(notice, file=sys.stderr, flush=True)
        # The compiler of a killed build may still be writing, so no directory is used twice.
        prefix = f"{target.stem}.build-"
        for abandoned in target.parent.glob(f"{prefix}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=prefix, dir=target.parent) as directory:
            ninja.build([library], source_root, Path(directory), show="nothing")
            built = Path(directory) / library.file_name
            with built.open("rb") as file:
                os.fsync(file.fileno())
            built.replace(target)


def find_or_build(
    name: str, source_root: Path, recipe: Callable[[Path], ninja.Library], notice: str
) -> Path:
    """The cached library of this name. Only the process that builds it prints `notice`."""
    directories = _directories()
    for directory in directories:
        if _holds(directory, name):
            return directory / name
    failures = []
    for directory in directories:
        try:
            _build(directory / name, source_root, recipe(source_root), notice)
            return directory / name
        except OSError as error:
            failures.append(str(error))
    raise ninja.BuildError(
        f"It has nowhere to keep it ({'; '.join(failures)}). "
        "Set STRICTOPS_CACHE to a directory that can be written."
    )

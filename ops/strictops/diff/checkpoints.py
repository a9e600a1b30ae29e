"""Checkpoints as flat tables of names, read through bounded memory."""

import json
import pickle
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

# A mapped page counts as the process's memory until the mapping goes, so a file is mapped afresh
# each time this much of it has been read.
WINDOW_BYTES = 64 << 20


class Trouble(Exception):
    """Why there is no verdict, in one line."""


@dataclass(frozen=True)
class _OpenFile:
    names: list[str]
    read: Callable[[str], Any]
    is_mapped: bool = True


def _flatten(value: object, name: str) -> Iterator[tuple[str, object]]:
    if not isinstance(value, Mapping | list | tuple):
        yield name, value
        return
    for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
        yield from _flatten(item, f"{name}.{key}" if name else str(key))


def _open_safetensors(path: Path) -> _OpenFile:
    from safetensors import safe_open

    file = safe_open(path, framework="pt")
    return _OpenFile(list(file.keys()), file.get_tensor)


def _open_pickled(path: Path, can_map: bool) -> _OpenFile:
    # torch's advice on pickles is for those who call it, and would follow our one line.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        saved = torch.load(path, map_location="cpu", weights_only=True, mmap=can_map)
    values: dict[str, object] = {}
    for name, value in _flatten(saved, ""):
        if name in values:
            raise Trouble(f"{path}: two entries are both named {name}")
        values[name] = value
    return _OpenFile(list(values), values.__getitem__, can_map)


@contextmanager
def _naming_the_cause(path: Path) -> Iterator[None]:
    try:
        yield
    except (Trouble, ModuleNotFoundError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise Trouble(f"{path}: {error.strerror}") from None
        if isinstance(error, pickle.UnpicklingError) and (
            found := re.search(r"GLOBAL (\S+)", str(error))
        ):
            raise Trouble(
                f"{path}: holds a {found[1]}, which weights_only=True does not load"
            ) from None
        detail = re.split(r"\n|\. ", str(error))[0] or type(error).__name__
        raise Trouble(f"{path}: cut off, damaged or not a checkpoint ({detail})") from None


def _open(path: Path) -> _OpenFile:
    with _naming_the_cause(path):
        if path.exists() and not path.is_file():
            raise Trouble(f"{path}: not a regular file")
        with path.open("rb") as file:
            head = file.read(32)
        if head[8:9] == b"{":
            return _open_safetensors(path)
        if head.startswith((b"PK\x03\x04", b"\x80")):
            return _open_pickled(path, can_map=head.startswith(b"PK"))
    if head.startswith(b"version https://git-lfs"):
        raise Trouble(f"{path}: a Git LFS pointer, not the file itself; run `git lfs pull`")
    if len(head) <= 8:
        raise Trouble(f"{path}: empty or cut off, at {len(head)} bytes")
    raise Trouble(f"{path}: neither a safetensors file nor one from torch.save")


def _shards_in(folder: Path) -> list[Path]:
    """Those that the index names, so that a missing one is noticed, or with no index all."""
    indexes = sorted(folder.glob("*.safetensors.index.json"))
    if len(indexes) > 1:
        raise Trouble(f"{folder}: has {len(indexes)} index files; expected one checkpoint")
    if indexes:
        with _naming_the_cause(indexes[0]):
            shards = {
                folder / name for name in json.loads(indexes[0].read_bytes())["weight_map"].values()
            }
    else:
        shards = set(folder.glob("*.safetensors"))
    if not shards:
        raise Trouble(f"{folder}: has no .safetensors files; for torch.save, name the file itself")
    return sorted(shards)


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.files: dict[str, Path] = {}
        for shard in _shards_in(path) if path.is_dir() else [path]:
            self._map(shard)
            for name in self._file.names:
                if self.files.setdefault(name, shard) != shard:
                    raise Trouble(f"{shard}: has {name}, which {self.files[name].name} has too")

    def _map(self, path: Path) -> None:
        self._path, self._file, self._bytes_read = path, _open(path), 0

    def peek(self, name: str) -> Any:
        """A tensor whose elements have not been read yet, or whatever else was saved."""
        path = self.files[name]
        if path != self._path or (self._file.is_mapped and self._bytes_read >= WINDOW_BYTES):
            self._map(path)
        with _naming_the_cause(path):
            return self._file.read(name)

    def read(self, name: str, box: tuple[slice, ...]) -> Tensor:
        part: Tensor = self.peek(name).detach()[box]
        self._bytes_read += part.nbytes
        return part

"""python -m strictops.bench: times strictops, its peers and the floor on the same tensors."""

from .command import main

__all__ = ["main"]

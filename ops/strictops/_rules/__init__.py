"""Teaches vmap and DTensor how each family of ops treats the dimensions of its tensors."""

import importlib

from . import batching
from .after_import import after_import

batching.register()
# Importing DTensor takes longer than all of strictops, and few programs use it.
after_import(
    "torch.distributed.tensor", lambda: importlib.import_module(f"{__name__}.sharding").register()
)

"""Calls the out= form of an op in a way that torch.compile can trace."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling


def write_to(out: Tensor, op: Callable[..., Tensor], *args: object, **keywords: object) -> Tensor:
    # Dynamo breaks the graph at any op whose keyword `out` is not contiguous.
    if is_dynamo_compiling() and not out.is_contiguous() and not out.requires_grad:
        staged = torch.empty_like(out, memory_format=torch.contiguous_format)
        return out.copy_(op(*args, out=staged, **keywords))
    return op(*args, out=out, **keywords)

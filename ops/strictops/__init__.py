"""Copy, compare and transform tensors: the right answer, and the same bits everywhere."""

# Each module's __all__ lists what it makes public.
# ruff: noqa: F403
from . import _fakes as _fakes
from . import _rules as _rules
from ._info import *
from ._transform_functions import *
from .batches import *
from .closeness import *
from .comparisons import *
from .copying import *
from .pairwise import *
from .reductions import *
from .testing import *
from .transfers import *
from .transforms import *

"""The architectures, and what it takes to write another.

From the chapter book/appendix/api.md (fingerprint fa625c0c).
"""

from modalit._boosting.model import Model
from modalit._boosting.protocol import Architecture, Round, Sample, StoppingRule
from modalit.models._alternating import AlternatingTree
from modalit.models._blend import Blend
from modalit.models._branching import BranchingProgram
from modalit.models._bumps import Bumps
from modalit.models._forest import Forest
from modalit.models._laws import check_laws
from modalit.models._linear import Linear
from modalit.models._neighbors import Neighbors
from modalit.models._tree import Tree

__all__ = [
    "AlternatingTree",
    "Architecture",
    "Blend",
    "BranchingProgram",
    "Bumps",
    "Forest",
    "Linear",
    "Model",
    "Neighbors",
    "Round",
    "Sample",
    "StoppingRule",
    "Tree",
    "check_laws",
]

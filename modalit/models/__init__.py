"""The architectures, and what it takes to write another."""

from modalit._boosting.model import Model
from modalit._boosting.protocol import Architecture, Round, Sample, StoppingRule
from modalit.models._blend import Blend
from modalit.models._forests.forest import Forest
from modalit.models._laws import check_laws
from modalit.models._neighbours.neighbors import Neighbors
from modalit.models._smooth.bumps import Bumps
from modalit.models._smooth.linear import Linear
from modalit.models._trees.alternating import AlternatingTree
from modalit.models._trees.branching import BranchingProgram
from modalit.models._trees.tree import Tree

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

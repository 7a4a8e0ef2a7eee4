"""The classes that a model file may hold. The kind of every `Model` ends in " model".

A name, once released, changes only through a step in `upgrade`.
"""

from modalit._boosting.certificate import Certificate, Certificates
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.fitted import Fitted
from modalit._fitting.per_class import PerClass
from modalit._fitting.stack import Stack
from modalit._kernels.trees.splits import Test
from modalit._noise.audit import Audit
from modalit._noise.rates import Rates
from modalit._noise.sources import Sources
from modalit._tables.schema import Column, Schema
from modalit._tables.sparse import SparseSchema
from modalit.models._alternating import AlternatingModel, AlternatingTree
from modalit.models._blend import Blend
from modalit.models._branching import BranchingModel, BranchingProgram
from modalit.models._bumps import Bumps, BumpsModel
from modalit.models._design import Design
from modalit.models._forest import Forest
from modalit.models._forest_model import ForestModel
from modalit.models._fullest import FullestModel
from modalit.models._joint_forest_model import JointForestModel
from modalit.models._joint_prototypes import JointNeighborsModel
from modalit.models._joint_smooth_models import JointBumpsModel, JointLinearModel
from modalit.models._joint_tree_model import JointTreeModel
from modalit.models._linear import Linear, LinearModel
from modalit.models._neighbors import Neighbors
from modalit.models._prototypes import NeighborsModel
from modalit.models._sparse_linear import SparseLinearModel
from modalit.models._tree import Tree, TreeModel

__all__ = ["KINDS"]


KINDS: dict[str, type] = {
    "schema": Schema,
    "column": Column,
    "fitted": Fitted,
    "audit": Audit,
    "rates": Rates,
    "sources": Sources,
    "certificate": Certificate,
    "certificates": Certificates,
    "design": Design,
    "test": Test,
    "per-class model": PerClass,
    "linear": Linear,
    "linear model": LinearModel,
    "tree": Tree,
    "tree model": TreeModel,
    "adt": AlternatingTree,
    "adt model": AlternatingModel,
    "knn": Neighbors,
    "knn model": NeighborsModel,
    "lbp": BranchingProgram,
    "lbp model": BranchingModel,
    "forest": Forest,
    "forest model": ForestModel,
    "bumps": Bumps,
    "bumps model": BumpsModel,
    "sparse schema": SparseSchema,
    "sparse linear model": SparseLinearModel,
    "fullest model": FullestModel,
    "joint linear model": JointLinearModel,
    "joint tree model": JointTreeModel,
    "joint knn model": JointNeighborsModel,
    "joint forest model": JointForestModel,
    "joint bumps model": JointBumpsModel,
    "blend": Blend,
    "blend model": BlendModel,
    "stack": Stack,
}

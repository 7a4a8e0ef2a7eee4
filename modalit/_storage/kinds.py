"""The classes that a model file may hold. The kind of every `Model` ends in " model".

A name, once released, changes only through a step in `upgrade`.
"""

from modalit import models
from modalit._audit.findings import Rows, Sources, Totals
from modalit._audit.result import Audit
from modalit._audit.review import Review
from modalit._boosting.certificate import Certificate, Certificates
from modalit._fitting.blend_model import BlendModel
from modalit._fitting.fitted import Fitted
from modalit._fitting.per_class import PerClass
from modalit._fitting.stack import Stack
from modalit._kernels.trees.splits import Test
from modalit._labels.seen import Seen
from modalit._tables.schema import Column, Schema
from modalit._tables.sparse import SparseSchema
from modalit.models._design import Design
from modalit.models._forests.model import ForestModel, FullestModel
from modalit.models._neighbours.model import NeighborsModel
from modalit.models._smooth.models import BumpsModel, LinearModel
from modalit.models._smooth.sparse_model import SparseLinearModel
from modalit.models._trees.models import AlternatingModel, BranchingModel, TreeModel

KINDS: dict[str, type] = {
    "schema": Schema,
    "column": Column,
    "fitted": Fitted,
    "label audit": Audit,
    "audit rows": Rows,
    "audit totals": Totals,
    "audit sources": Sources,
    "review": Review,
    "seen": Seen,
    "certificate": Certificate,
    "certificates": Certificates,
    "design": Design,
    "test": Test,
    "per-class model": PerClass,
    "linear": models.Linear,
    "linear model": LinearModel,
    "tree": models.Tree,
    "tree model": TreeModel,
    "adt": models.AlternatingTree,
    "adt model": AlternatingModel,
    "knn": models.Neighbors,
    "knn model": NeighborsModel,
    "lbp": models.BranchingProgram,
    "lbp model": BranchingModel,
    "forest": models.Forest,
    "forest model": ForestModel,
    "bumps": models.Bumps,
    "bumps model": BumpsModel,
    "sparse schema": SparseSchema,
    "sparse linear model": SparseLinearModel,
    "fullest model": FullestModel,
    "blend": models.Blend,
    "blend model": BlendModel,
    "stack": Stack,
}

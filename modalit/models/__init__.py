"""The architectures, and the four classes with which to write another."""

from modalit._boosting.model import Model
from modalit._boosting.protocol import Architecture, Round, Sample

__all__ = ["Architecture", "Model", "Round", "Sample"]

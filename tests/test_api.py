"""The public surface is the one in public_api.txt. A release may add to it, and never take away.

`python -m tests.test_api > tests/public_api.txt` writes it again. Read the difference.
"""

import inspect
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from sklearn.base import BaseEstimator

import modalit
from modalit._boosting.certificate import Certificate, Certificates

MODULES = [modalit, modalit.models, modalit.datasets, modalit.nemeses]
RETURNED = {"Certificate": Certificate, "Certificates": Certificates}


def public_objects():
    pairs = [(f"{m.__name__}.{name}", getattr(m, name)) for m in MODULES for name in m.__all__]
    return {name: thing for name, thing in pairs if callable(thing)}


def arguments(function):
    """The names, order and kinds of its arguments, and which are optional."""
    plain = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else ...)
        for p in inspect.signature(function).parameters.values()
        if p.name != "self" and not p.name.startswith("_")
    ]
    return str(inspect.Signature(plain)).replace("Ellipsis", "...")


def members(name, cls):
    for attribute in dir(cls):
        member = inspect.getattr_static(cls, attribute)
        if attribute.startswith("_") or hasattr(BaseEstimator, attribute):
            continue
        if isinstance(member, property | cached_property):
            yield f"{name}.{attribute}"
        elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            yield f"{name}.{attribute}{arguments(getattr(cls, attribute))}"


def surface():
    lines = [name + arguments(thing) for name, thing in public_objects().items()]
    for name, thing in (public_objects() | RETURNED).items():
        lines += members(name, thing) if inspect.isclass(thing) else []
    return sorted(lines)


def test_the_public_surface_is_pinned():
    assert surface() == Path(__file__).with_name("public_api.txt").read_text().splitlines()


def test_the_version_is_the_distribution_s():
    assert modalit.__version__ == version("modalit")


if __name__ == "__main__":
    print("\n".join(surface()))

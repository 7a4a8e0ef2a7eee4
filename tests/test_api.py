"""The public surface is the one in public_api.txt. A release may add to it, and never take away.

`python -m tests.test_api > tests/public_api.txt` writes it again. Read the difference.
"""

import inspect
import pkgutil
import re
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from sklearn.base import BaseEstimator

import modalit

MODULES = [modalit, modalit.models, modalit.datasets, modalit.nemeses]
PAGE = Path(__file__).parents[1] / "book/appendix/api.md"
RETURNED = re.compile(r"autoclass:: (modalit\.\S+\.(\w+))\(\)\n(?: +:members:(.*))?")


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


def attributes(name, cls):
    """The attributes that a class's docstring lists, or that a `#:` comment describes."""
    listed = re.search(r"Attributes\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(cls), re.DOTALL)
    lines = re.findall(r"^\w[\w, ]*(?= :|$)", listed[1] if listed else "", re.MULTILINE)
    commented = re.findall(r"^    (\w+):.* #: ", inspect.getsource(cls), re.MULTILINE)
    for each in [*commented, *(word for line in lines for word in line.split(", "))]:
        fields = getattr(cls, "__dataclass_fields__", ())
        assigned = re.search(rf"self\.{each}\b", inspect.getsource(cls))
        assert each.endswith("_") or hasattr(cls, each) or each in fields or assigned, each
        yield f"{name}.{each}"


def returned():
    """What the API page shows of the classes that a fit returns and that nobody imports."""
    for entry in RETURNED.finditer(PAGE.read_text("utf-8")):
        cls, name, shown = pkgutil.resolve_name(entry[1]), entry[2], entry[3]
        yield from [name, *attributes(name, cls)]
        for line in members(name, cls) if shown is not None else []:
            if not shown or re.split(r"[.(]", line)[1] in shown.replace(",", " ").split():
                yield line


def surface():
    lines = [
        name + ("" if thing is modalit.Audit else arguments(thing))  # nobody constructs an Audit
        for name, thing in public_objects().items()
    ]
    for name, thing in public_objects().items():
        lines += [*members(name, thing), *attributes(name, thing)] if inspect.isclass(thing) else []
    return sorted({*lines, *returned()})


def test_the_public_surface_is_pinned():
    assert surface() == Path(__file__).with_name("public_api.txt").read_text().splitlines()


def documented():
    """Each public function and class, and each member that its class does not describe."""
    entries = RETURNED.finditer(PAGE.read_text("utf-8"))
    owners = public_objects() | {entry[2]: pkgutil.resolve_name(entry[1]) for entry in entries}
    yield from owners.items()
    described = {
        each for pair in owners.items() if inspect.isclass(pair[1]) for each in attributes(*pair)
    }
    for line in sorted({*surface()} - described):
        owner, _, name = line.partition("(")[0].rpartition(".")
        member = getattr(owners.get(owner), name, None)
        if inspect.isroutine(member) or isinstance(member, property):
            yield line, member


def test_everything_public_has_a_docstring():
    """A dataclass without one is given its signature, which does not count."""
    texts = {name: inspect.getdoc(thing) or "" for name, thing in documented()}
    signed = [name for name, text in texts.items() if text.startswith(f"{name.split('.')[-1]}(")]
    assert [name for name, text in texts.items() if not text] + signed == []


def test_the_version_is_the_distribution_s():
    assert modalit.__version__ == version("modalit")


if __name__ == "__main__":
    print("\n".join(surface()))

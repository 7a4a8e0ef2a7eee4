"""What we declare agrees with itself, and the package works as its users install it.

The tests marked `install` download the dependencies, so only `make test-install` runs them.
"""

import re
import shutil
import sys
import tomllib
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from book._tools.chapters import ROOT, chapters, read
from book._tools.downloads import other_installs
from book._tools.wheel import RELEASE, write_wheel
from tests.tools import run

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
CONDA_NAMES = {"matplotlib-base": "matplotlib", "dask-core": "dask"}


def parse(lines):
    return [Requirement(line) for line in lines if line and not line.startswith(("#", "-"))]


def test_environment_yml_asks_for_what_pyproject_does():
    environment = yaml.safe_load((ROOT / "environment.yml").read_text())
    *from_conda, from_pip = environment["dependencies"]
    listed = parse(from_conda + from_pip["pip"])
    wanted = [
        *PROJECT["dependencies"],
        *EXTRAS["dev"],
        f"python{PROJECT['requires-python']}",
        "pip",
    ]
    assert {CONDA_NAMES.get(r.name, r.name): r.specifier for r in listed} == {
        r.name: r.specifier for r in parse(wanted)
    }
    assert environment["channels"] == ["conda-forge", "nodefaults"]


def test_constraints_pin_every_requirement_without_a_url():
    pins = parse((ROOT / "constraints.txt").read_text().splitlines())
    assert all(pin.url is None and str(pin.specifier).startswith("==") for pin in pins)
    for wanted in parse([*PROJECT["dependencies"], *EXTRAS["dev"], *EXTRAS["bench"]]):
        versions = [
            str(pin.specifier).removeprefix("==")
            for pin in pins
            if canonicalize_name(pin.name) == canonicalize_name(wanted.name)
        ]
        assert versions and all(version in wanted.specifier for version in versions), wanted


def test_every_dependency_has_the_floor_that_test_lowest_reads():
    assert all(re.fullmatch(r"[\w-]+>=[\d.]+", line) for line in PROJECT["dependencies"])


@pytest.mark.parametrize(
    "words", ["book", "test", "lab", "peers", "test-lowest", "book VENV=conda", "test VENV=conda"]
)
def test_make_installs_what_the_chapters_tell_their_readers_to(words, tmp_path):
    for name in ("Makefile", "constraints.txt", "pyproject.toml", "_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, tmp_path)
    plan = succeed(tmp_path, "make", "--dry-run", "CONDA_DEFAULT_ENV=", *words.split())
    installs = [set(line.split()) for line in plan.splitlines() if "pip install" in line]
    declared = {word for r in parse(EXTRAS["dev"]) for word in (r.name, str(r))}
    asked = [set(each.split()) for page in chapters() for each in other_installs(read(page))]
    missing = [each for each in asked if not any(each <= got for got in [declared, *installs])]
    assert asked and missing == []


def succeed(folder, *command):
    result = run(folder, *command)
    assert result.returncode == 0, result.stdout
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that building leaves nothing behind."""
    folder = tmp_path_factory.mktemp("source") / "modalit"
    ignored = [line.rstrip("/") for line in (ROOT / ".gitignore").read_text().split()]
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", *ignored))
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Copy"]):
        succeed(folder, "git", *words)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    succeed(folder, sys.executable, "-m", "pip", "wheel", "--no-deps", repository)
    [path] = folder.glob("*.whl")
    return path


@pytest.mark.install
def test_the_site_s_wheel_is_the_one_that_setuptools_builds(wheel, tmp_path):
    def contents(path):
        with zipfile.ZipFile(path) as archive:
            files = {n: archive.read(n) for n in archive.namelist() if ".dist-info/" not in n}
            fields = message_from_bytes(archive.read(f"{RELEASE}.dist-info/METADATA"))
        needs = parse(fields.get_all("Requires-Dist"))
        needs = {r for r in needs if not r.marker or r.marker.evaluate({"extra": "onnx"})}
        return path.name, files, needs, fields["Requires-Python"]

    assert contents(write_wheel(tmp_path)) == contents(wheel)


@pytest.mark.install
def test_the_wheel_holds_only_the_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = [path for path in (ROOT / "modalit").rglob("*.*") if "__pycache__" not in path.parts]
    assert names == {path.relative_to(ROOT).as_posix() for path in files}


@pytest.mark.install
def test_the_readme_example_runs_in_an_empty_environment(wheel, repository, tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "example.py").write_text(example[1], "utf-8")
    python = tmp_path / "environment/bin/python"
    succeed(tmp_path, sys.executable, "-m", "venv", "--without-pip", "environment")
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile"]
    succeed(tmp_path, *pip, "--constraint", ROOT / "constraints.txt", f"git+{repository.as_uri()}")
    # Nowhere to keep compiled code, as in a read-only install. Permissions would not stop root.
    for module in tmp_path.glob("environment/lib/*/site-packages/modalit/**/__init__.py"):
        module.with_name("__pycache__").touch()
    nowhere = [f"{name}={tmp_path}/example.py/home" for name in ("HOME", "XDG_CACHE_HOME")]
    assert "Warning" not in succeed(tmp_path, "env", *nowhere, python, "example.py")
    assert not list(tmp_path.rglob("*.nbi"))

    # What git installed is the wheel, byte for byte, so the example has tested both.
    location = succeed(tmp_path, python, "-c", "import modalit; print(modalit.__path__[0])")
    installed = Path(location.strip()).parent
    assert installed.name == "site-packages"
    with zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            assert name.endswith("/RECORD") or (installed / name).read_bytes() == archive.read(name)
    shutil.rmtree(tmp_path / "environment")

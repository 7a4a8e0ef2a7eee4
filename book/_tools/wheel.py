"""The package as a wheel, which the site ships so that a downloaded notebook can install it.

setuptools would need the network, for an environment of its own. A wheel of pure Python is only an
archive, and a test holds this one to the one that setuptools makes.
"""

import base64
import hashlib
import tomllib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from book._tools.chapters import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
RELEASE = f"{PROJECT['name']}-{PROJECT['version']}"
WHEEL = f"{RELEASE}-py3-none-any.whl"
FORMAT = "Wheel-Version: 1.0\nGenerator: modalit\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def metadata() -> str:
    lines = ["Metadata-Version: 2.1", f"Name: {PROJECT['name']}", f"Version: {PROJECT['version']}"]
    lines.append(f"Requires-Python: {PROJECT['requires-python']}")
    lines += [f"Requires-Dist: {wanted}" for wanted in PROJECT["dependencies"]]
    lines.append("Provides-Extra: onnx")
    extra = PROJECT["optional-dependencies"]["onnx"]
    lines += [f'Requires-Dist: {wanted}; extra == "onnx"' for wanted in extra]
    return "\n".join(lines) + "\n"


def record(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def write_wheel(folder: Path) -> Path:
    info = f"{RELEASE}.dist-info"
    files = {
        path.relative_to(ROOT).as_posix(): path.read_bytes()
        for path in sorted(ROOT.glob("modalit/**/*.*"))
        if not {"__pycache__", ".ipynb_checkpoints"} & set(path.parts)
    }
    files[f"{info}/LICENSE"] = (ROOT / "LICENSE").read_bytes()
    files[f"{info}/METADATA"], files[f"{info}/WHEEL"] = metadata().encode(), FORMAT.encode()
    listed = "".join(record(name, data) for name, data in files.items())
    files[f"{info}/RECORD"] = f"{listed}{info}/RECORD,,\n".encode()
    with ZipFile(folder / WHEEL, "w", ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return folder / WHEEL

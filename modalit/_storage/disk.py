"""Replace a file in one step, and leave its owner, permissions and attributes as they were."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4


def check_place(path: Path) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} to save into.")
    if path.exists() and not path.is_file():
        raise OSError(f"{str(path)!r} is a folder or a device. Give the path of a file.")
    # A rename asks only the folder's permission, and `access` says yes to root whatever the mode.
    if path.exists() and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
        fault = "The file is write-protected. Make it writable, or save to another path"
        raise PermissionError(errno.EACCES, fault, str(path))


def inherit(old: Path, draft: Path) -> None:
    """Give the draft the old file's group, owner, mode, access list and other attributes."""
    if hasattr(os, "chown"):
        with suppress(OSError):  # as far as this user may
            os.chown(draft, -1, old.stat().st_gid)
            os.chown(draft, old.stat().st_uid, -1)
    shutil.copystat(old, draft)


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens, `path` keeps its old content or has all of the new.

    We fill a new file in the same folder, wait until the disk has it, and rename it over the old
    one. A rename within a folder either happens or does not.
    """
    check_place(path)
    draft = path.with_name(f".modalit-{uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                inherit(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno is None:
            raise
        advice = ". Saving needs to create a file in the folder of" * (error.errno == errno.EACCES)
        raise OSError(error.errno, f"{error.strerror}{advice}", str(path)) from None
    finally:
        with suppress(OSError):  # it is gone, or was never made
            draft.unlink()

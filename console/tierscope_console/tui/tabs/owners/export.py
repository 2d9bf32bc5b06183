"""An owner's export, as a file."""

import os
import re
from pathlib import Path
from typing import Literal

from tierscope import InvalidInput, Workspace
from tierscope_core.progress import Progress

_FORMATS: dict[str, Literal["json", "markdown"]] = {".json": "json", ".md": "markdown"}


def suggested_name(owner: str) -> str:
    # An id is stored text, and must not choose the folder.
    return re.sub(r"[^\w@-]+", "_", owner)[:100] + ".json"


def export(workspace: Workspace, owner: str, name: str, progress: Progress) -> Path:
    """The file is new, so that no store or earlier export is lost, and only its owner can read it."""
    file = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111  (Path's own raises on an unknown user)
    if (format := _FORMATS.get(file.suffix.lower())) is None:
        raise InvalidInput(f"Nothing was written. End the name in {' or '.join(_FORMATS)}.")
    document = workspace.owners.export(owner, format, progress=progress).removesuffix("\n") + "\n"
    progress("Writing the file", 0, None)  # An export that was stopped ends here, with no file.
    try:
        descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            with os.fdopen(descriptor, "wb") as stream:
                stream.write(document.encode(errors="backslashreplace"))
        except OSError:
            file.unlink()
            raise
    except OSError as error:
        raise InvalidInput(f"{file}: {error.strerror}. Nothing was written. Name another file.") from error
    return file

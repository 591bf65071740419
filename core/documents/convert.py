"""The reader's process: a document on standard input, and JSON on standard output."""

import io
import json
import resource
import sys
import zipfile
from dataclasses import asdict
from importlib import import_module

import nono_py

from core.documents.values import CPU_SECONDS, MEMORY_MB, UNPACKED_MB, DocumentError, Extract
from core.workspace.sandbox.landlock import confine


def _confine() -> None:
    """No network, nothing to write, and nothing to read but Python itself."""
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    for limit in (resource.RLIMIT_CORE, resource.RLIMIT_FSIZE):
        resource.setrlimit(limit, (0, 0))
    if sys.platform == "linux":  # macOS has no such cap.
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_MB * 2**20,) * 2)
    if nono_py.is_supported():
        confine([sys.prefix, sys.base_prefix], [], network=False)


def _refuse_bombs(content: bytes) -> None:
    """A zip that lies about its sizes meets the cap on memory instead."""
    if content.startswith(b"PK"):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(part.file_size for part in parts) > UNPACKED_MB * 2**20:
            raise DocumentError("enormous")


def _answer(kind: str) -> dict[str, object]:
    reader = import_module(f"core.documents.{kind}")
    _confine()
    try:
        content = sys.stdin.buffer.read()
        _refuse_bombs(content)
        extract: Extract = reader.read(content)
    except DocumentError as error:
        return {"cause": error.cause}
    except MemoryError:
        return {"cause": "enormous"}
    return asdict(extract) | {"text": extract.text.replace("\0", "").encode(errors="replace").decode()}


if __name__ == "__main__":
    # Any other failure of a parser ends the process with status 1, which means a damaged file.
    json.dump(_answer(sys.argv[1]), sys.stdout)

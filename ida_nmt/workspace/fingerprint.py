"""Hashes of a result's inputs, which decide whether a stored result may be used again."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path


def fingerprint(*values: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def fingerprint_files(paths: Iterable[Path]) -> str:
    """Of the contents alone, so that a project can be moved."""
    digests = []
    for path in paths:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return fingerprint(digests)

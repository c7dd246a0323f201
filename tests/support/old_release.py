"""Runs tokentrail 0.1.0, from this repository's history."""

import io
import os
import subprocess
import tarfile
from pathlib import Path

from tests.support.servers import program

_COMMIT = "3156b6f"


def unpack(folder):
    """The environment in which `python -m tokentrail` is the old release."""
    archive = subprocess.run(
        [program("git"), "archive", _COMMIT, "src"], cwd=Path(__file__).parents[2], capture_output=True
    )
    assert not archive.returncode, (
        f"this test needs the repository's whole history: {archive.stderr.decode()}"
    )
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": os.fspath(folder / "src")}

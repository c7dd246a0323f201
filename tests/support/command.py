"""The `tokentrail` command as a user runs it."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.forked import Forked, can_fork

COMMAND = [sys.executable, "-m", "tokentrail"]


def tokentrail(*arguments, env=None, expect=0, fresh=False, **options):
    """In a process of its own. `fresh` asks for a new interpreter, where a fork would otherwise serve."""
    env = env or {}
    if can_fork(env) and not fresh and options.keys() <= {"cwd", "timeout"}:
        done = _run_forked(arguments, env, **options)
    else:
        command = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, **options)
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def start(*arguments, env=None, **options):
    options.setdefault("stderr", subprocess.PIPE)
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)], env=os.environ | (env or {}), text=True, **options
    )


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def _run_forked(arguments, env, cwd=None, timeout=None):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        with Forked(arguments, env, *outputs, cwd) as process:
            try:
                process.wait(timeout)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, *map(Path.read_text, outputs))

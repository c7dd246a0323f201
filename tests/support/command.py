"""The `tokentrail` command as a user runs it."""

import gc
import json
import multiprocessing
import os
import pkgutil
import subprocess
import sys
import tempfile
import threading
from functools import cache
from multiprocessing.connection import wait
from pathlib import Path

COMMAND = [sys.executable, "-m", "tokentrail"]
_REAPING = threading.Lock()
"""A start also reaps every other child, and of two threads that read one exit code, the second gets 255."""


def tokentrail(*arguments, env=None, expect=0, fresh=False, **options):
    """Runs the command in a process of its own.

    Imports are most of a short command's cost, so the process is forked from one that has made them. A new
    interpreter is started for `fresh`, and for any variable or option that a fork could not honour.
    """
    arguments, env = [*map(str, arguments)], env or {}
    if (
        fresh
        or options.keys() - {"cwd", "timeout"}
        or not all(name.startswith("TOKENTRAIL_") for name in env)
    ):
        command = [*COMMAND, *arguments]
        done = subprocess.run(command, env=os.environ | env, capture_output=True, text=True, **options)
    else:
        done = _run_forked(arguments, os.environ | env, **options)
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


@cache
def _fork_server():
    import tokentrail as package

    modules = [each.name for each in pkgutil.walk_packages(package.__path__, "tokentrail.")]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([name for name in modules if name != "tokentrail.__main__"])
    return context


def _run_forked(arguments, env, cwd=None, timeout=None):
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "stdout"), Path(folder, "stderr")
        process = _fork_server().Process(target=_main, args=(arguments, env, cwd or Path.cwd(), outputs))
        with _REAPING:
            process.start()
        try:
            if not wait([process.sentinel], timeout):
                raise subprocess.TimeoutExpired(arguments, timeout)
        except BaseException:
            process.kill()
            raise
        finally:
            with _REAPING:
                process.join()
        return subprocess.CompletedProcess(arguments, process.exitcode, *map(Path.read_text, outputs))


def _main(arguments, env, cwd, outputs):
    from tokentrail.cli.main import main

    gc.freeze()  # A collection would copy every page that is shared with the fork server.
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    sys.argv[1:] = arguments
    try:
        main()
    finally:
        gc.collect()  # As an interpreter does when it ends, which reports what was left open or running.

"""Runs the command in a fork of a process that has imported the package: imports are most of its cost."""

import multiprocessing
import os
import pkgutil
import subprocess
import sys
import threading
from functools import cache
from multiprocessing.connection import wait

import tokentrail

_REAPING = threading.Lock()
"""A start also reaps every other child, and of two threads that read one exit code, the second gets 255."""


def can_fork(env):
    """Other variables may be read as the interpreter starts. A benchmark must pay for its imports."""
    return "PYTEST_CURRENT_TEST" in os.environ and all(name.startswith("TOKENTRAIL_") for name in env)


class Forked:
    """Like a `Popen` that has no input, and appends its output to two paths."""

    def __init__(self, arguments, env, stdout, stderr, cwd=None):
        self.args = [*map(str, arguments)]
        given = self.args, os.environ | env, cwd or os.getcwd(), stdout, stderr
        with _REAPING:
            self._process = _fork_server().Process(target=_main, args=given)
            self._process.start()
        self.pid, self.terminate, self.kill = self._process.pid, self._process.terminate, self._process.kill

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()

    def poll(self):
        with _REAPING:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        if not wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()


@cache
def _fork_server():
    modules = [each.name for each in pkgutil.walk_packages(tokentrail.__path__, "tokentrail.")]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([name for name in modules if name != "tokentrail.__main__"])
    return context


def _main(arguments, env, cwd, stdout, stderr):
    from tokentrail.cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for descriptor, path in enumerate((stdout, stderr), 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, errors="backslashreplace", closefd=False)
    sys.argv[1:] = arguments
    main()

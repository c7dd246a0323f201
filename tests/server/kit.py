"""`serve` and `run` as processes on loopback."""

import json
import re
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.support.command import start
from tests.support.forked import Forked, can_fork

TOKEN = "made-up-api-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
OFFLINE = {"TOKENTRAIL_OFFLINE": "true"}
WITH_TOKEN = {"TOKENTRAIL_API_TOKEN": TOKEN}


class Server:
    def __init__(self, url, process=None, db=None):
        self.url, self.process, self.db = url, process, db
        self.session = requests.Session()
        self.session.trust_env = False

    def get(self, path, headers=None, **query):
        return self.session.get(self.url + path, params=query, headers=headers, allow_redirects=False)

    def json(self, path, **query):
        reply = self.get(path, **query)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def post(self, name, body=None, headers=BEARER):
        data = json.dumps(body) if isinstance(body, dict | list) else body
        return self.session.post(f"{self.url}/internal/social-recording/{name}", data=data, headers=headers)

    def mint(self, ticker):
        hits = self.json("/api/v1/search", q=ticker)["hits"]
        return next(hit["subject"] for hit in hits if hit["kind"] == "token")


def until(check, seconds=90):
    end = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < end, "it never came about"
        time.sleep(0.05)
    return found


@contextmanager
def served(db, *arguments, env=OFFLINE, command="serve"):
    """`env` must keep the process offline, or name loopback providers."""
    with tempfile.TemporaryDirectory() as folder, open(log := Path(folder, "log"), "w") as output:
        arguments = command, "--port", 0, "--db", db, *arguments
        if can_fork(env):
            process = Forked(arguments, env, log, log)
        else:
            process = start(*arguments, env=env, stdout=output, stderr=output)
        with process:

            def address():
                assert process.poll() is None, log.read_text()
                return re.search(r"http://127\.0\.0\.1:\d+(?=[\"\n])", log.read_text())

            try:
                server = Server(until(address)[0], process, str(db))
                with server.session:
                    yield server
            finally:
                process.terminate()
        text = log.read_text()
    assert "Traceback" not in text and TOKEN not in text, text[-3000:]

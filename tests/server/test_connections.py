"""Clients that connect and never finish a request."""

import resource
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import requests

from tests.server.kit import served


def test_half_sent_requests_beyond_the_file_limit_leave_healthz_up(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
        try:
            server = stack.enter_context(served(tmp_path / "db"))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        assert server.get("/healthz").status_code == 200
        halves = [
            b"",
            b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n",
            b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nhalf",
        ]
        for half in halves * 150:
            stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(server.url).port))).sendall(
                half
            )
        with requests.Session() as fresh:
            fresh.trust_env = False
            assert fresh.get(f"{server.url}/healthz", timeout=60).status_code == 200

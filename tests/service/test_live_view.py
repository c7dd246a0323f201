"""`tokentrail run` in a terminal."""

import json
import os
import re
import select
import signal
import subprocess
from contextlib import suppress

import pytest

from tests.support.command import start, tokentrail, write_lines
from tests.support.stand_in import mint

NAMES = ["[red]x[/]", "\x1b]0;own\x07", "\u202eevil", "Z" + "\u0489" * 30]
OWN_CODES = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]")
SCREEN, SCREEN_BACK = "\x1b[?1049h", "\x1b[?1049l"


def read(terminal, enough):
    seen = b""
    with suppress(OSError):  # The end of a terminal's output is an error on Linux.
        while not enough(seen.decode(errors="replace")):
            assert select.select([terminal], [], [], 60)[0] and len(seen) < 500_000, seen[-3000:]
            if not (more := os.read(terminal, 65_536)):
                break
            seen += more
    return seen.decode(errors="replace")


@pytest.mark.parametrize("columns", [80, 160])
def test_it_shows_launches_with_names_as_text_and_gives_the_terminal_back(tmp_path, stand_in, columns):
    terminal, its_end = os.openpty()
    env = stand_in.server.env() | {"TERM": "xterm", "COLUMNS": str(columns), "LINES": "24"}
    env["PYTHONUNBUFFERED"] = ""  # Unbuffered, Python drops the rest of a write that a signal interrupts.
    earlier = {"mint": mint("old"), "name": "Old", "created_at": "2026-01-15T11:00:00Z", "twitter": ""}
    rows = write_lines(tmp_path / "rows.jsonl", [earlier | {"graduated_at": "2026-01-15T11:30:00Z"}])
    tokentrail("record", "--from", rows, "--offline", "--db", tmp_path / "db", env=env)
    arguments = ("run", "--events", "-", "--no-server", "--db", tmp_path / "db")
    with start(*arguments, env=env, stdin=subprocess.PIPE, stderr=its_end) as run:
        os.close(its_end)
        try:
            for n, name in enumerate(NAMES):
                event = {"tokenAddress": mint(n), "symbol": name, "twitter": "x.com/cats/status/20"}
                event["firstTransferAt"] = f"2026-01-15T12:00:0{n}Z"
                print(json.dumps(event), file=run.stdin, flush=True)
            awaited = ["4th token on this tweet", *map(mint, range(4))]
            shown = read(terminal, lambda text: all(each in text for each in awaited))
            run.send_signal(signal.SIGINT)
            shown += read(terminal, lambda text: False)
            assert run.wait(60) == 0
        finally:
            run.kill()
            os.close(terminal)
    view, _, after = shown.partition(SCREEN)[2].partition(SCREEN_BACK)
    text = OWN_CODES.sub("", view.replace("\x1b[H", "\n"))
    assert all(mint(n) in text for n in range(4)) and "[red]x[/]" in text
    assert "graduated" in text.partition(mint("old"))[2].partition("Ctrl-C")[0]
    assert not set(text) & set("\x1b\x07\u202e\u0489")
    assert max(map(len, text.splitlines())) == columns
    assert "stopped: events 4" in after

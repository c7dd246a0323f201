"""schemathesis, seeded, against the served document."""

import os
import subprocess
import sys
from pathlib import Path

from tests.server.kit import TOKEN, WITH_TOKEN, served
from tests.support.command import tokentrail
from tests.support.loopback import ThreadedLoopback
from tests.support.stand_in import StandIn
from tokentrail.server.api import ENDPOINTS

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Real values too, or it would see no reply but "not found".
KNOWN = """
[dictionaries.mints]
values = {mints}
[dictionaries.subjects]
values = ["@demo_honkcoin", "@demo_riverdesk", "https://moonotter.example/", "t.me/demo_moonotter", "OTTER"]
[dictionaries.filters]
values = ["post_rank == 1", "links > 1 or site_subject is null"]
[parameters]
"query.where" = {{ dictionary = "filters", probability = 0.7 }}
"path.mint" = {{ dictionary = "mints", probability = 0.7 }}
"query.q" = {{ dictionary = "subjects", probability = 0.7 }}
"""


def test_no_request_gets_a_server_error_and_every_reply_fits(tmp_path):
    tokentrail("demo", "--db", tmp_path / "db")
    with ThreadedLoopback() as providers, served(tmp_path / "db", env=providers.env() | WITH_TOKEN) as server:
        StandIn(providers)
        mints = [each["mint"] for each in server.json("/api/v1/tokens")["tokens"]]
        (tmp_path / "schemathesis.toml").write_text(KNOWN.format(mints=mints))
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
        command += ["--checks", CHECKS, "--header", f"Authorization: Bearer {TOKEN}", "--seed", "1"]
        command += ["--max-examples", "30", "--phases", "coverage,fuzzing", "--generation-database", "none"]
        # A stream never ends.
        command += ["--exclude-path", "/api/v1/stream", "--suppress-health-check", "all"]
        env = os.environ | {"NO_PROXY": "*"}
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0 and f"Tested: {len(ENDPOINTS) - 1}" in done.stdout, (
            done.stdout + done.stderr
        )

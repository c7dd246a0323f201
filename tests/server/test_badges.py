"""The dashboard's short words for findings."""

import pytest

from tokentrail.query.answers import Finding
from tokentrail.server.dashboard.wording import badge


@pytest.mark.parametrize(
    ("code", "subject", "evidence", "said"),
    [
        ("venue_age", "venue:discord:7", {"age_seconds": 662 * 86_400}, "Discord server 662 days old"),
        ("reused_venue", "reddit:subreddit:cats", {"rank": 2}, "2nd on subreddit"),
        ("venue_gone", "telegram:name:cats", {"status": "not_found"}, "Telegram chat unreachable"),
    ],
)
def test_a_venue_goes_by_its_platforms_word(code, subject, evidence, said):
    assert badge(Finding(code=code, severity="note", text="", subject=subject, evidence=evidence)) == said

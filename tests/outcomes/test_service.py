"""`run` reads outcomes by default."""

from tests.service.conftest import eventually, running
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.model.times import now
from tokentrail.model.token_input import TokenInput
from tokentrail.store.tables import OUTCOMES, TOKENS


async def test_an_imported_token_gains_its_graduation_and_its_launch_time(tmp_path):
    row = {"id": mint("a"), "createdAt": "2026-03-01T00:00:00Z", "graduatedAt": "2026-03-01T01:00:00Z"}
    async with rig_on(tmp_path / "db", clock=now, feeds=False) as rig:
        rig.server.reply("/jupiter/search", [row])
        await rig.record(
            TokenInput(
                mint=mint("a"), source="file", seen_at=now().replace(year=2026, month=4, day=1), complete=True
            )
        )

        async def dated():
            return (await rig.store.get(TOKENS, mint("a"))).launch_source == "creation"

        async with running(rig):
            await eventually(dated)
        history = await rig.store.get(OUTCOMES, mint("a"))
    assert ([each.graduated_at.hour for each in history.reports], history.due_at) == ([1], None)

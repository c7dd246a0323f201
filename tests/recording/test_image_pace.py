"""Images keep to an even pace over the day, and new launches go first."""

from datetime import timedelta

from tests.sources.test_files import picture, saved
from tests.support.recording import rig_on
from tests.support.stand_in import mint
from tokentrail.model.token_input import TokenInput
from tokentrail.model.tokens import Priority
from tokentrail.recording.ingest import ingest
from tokentrail.store.tables import TOKENS


async def test_a_backlog_spends_the_budget_evenly_and_behind_new_launches(tmp_path):
    image = saved(picture(1, side=32))
    async with rig_on(tmp_path / "db", image_bytes_per_day=240 * len(image)) as rig:
        rig.clock.at = rig.clock.at.replace(hour=1) + timedelta(days=1)
        rig.server.reply("/image/*", image)

        async def launch(name, age):
            facts = {"image": f"http://cdn.example.com/image/{name}", "created_at": rig.clock() - age}
            row = TokenInput(mint=mint(name), source="file", complete=True, **facts)
            await ingest(rig.app.context, [row], Priority.BACKFILL)

        await launch("new", timedelta(seconds=5))
        for number in range(60):
            await launch(str(number), timedelta(days=2))
        end = rig.clock() + timedelta(hours=2)
        while rig.clock() < end:
            rig.clock.advance(seconds=await rig.app.online.images.fingerprint_due())
        assert 18 <= len(rig.server.requests) <= 25
        assert (await rig.store.get(TOKENS, mint("new"))).fingerprints
        assert "/image/new" in [each.path for each in rig.server.requests[:3]]

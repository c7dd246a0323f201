"""Outside pump.fun the launcher picks what a graduation takes, so a cheap one earns no record."""

import pytest

from tests.outcomes.test_track_records import DEV, figures, tell
from tests.query.scene import scene_on
from tests.support.stand_in import mint
from tokentrail.model.addresses import WRAPPED_SOL
from tokentrail.outcomes.graduations import record_graduation

USDC = "EPjFWdd5AufqSSqeM2qN1xzybapC8G4wEGGkZwyTDt1v"


@pytest.mark.parametrize(
    ("launchpad", "raised", "quote_mint", "counts", "text"),
    [
        ("dbc", 499_000, WRAPPED_SOL, False, "0 graduated, 1 near-free graduation not counted"),
        (None, 2 * 10**6, USDC, False, "0 graduated, 1 near-free graduation not counted"),
        ("dbc", 85 * 10**9, WRAPPED_SOL, True, "1 graduated, best $900k"),
        ("launchlab", 12_500 * 10**6, USDC, True, "1 graduated, best $900k"),
        ("pump", None, WRAPPED_SOL, True, "1 graduated, best $900k"),
        ("dbc", 10**18, mint("the creator's own coin"), None, "graduation unknown"),
        ("dbc", None, WRAPPED_SOL, None, "graduation unknown"),
    ],
)
async def test_a_graduation_counts_by_what_it_raised(tmp_path, launchpad, raised, quote_mint, counts, text):
    async with scene_on(tmp_path / "db") as scene:
        await scene.launch("first", creator=DEV, launchpad=launchpad, from_chain=bool(launchpad))
        scene.wait(minutes=5)
        await record_graduation(
            scene.rig.app.context, mint("first"), scene.clock(), raised=raised, quote_mint=quote_mint
        )
        await tell(scene, "first", 900_000, graduated_at=scene.clock())
        await scene.launch("next", creator=DEV)
        scene.wait(hours=25)

        assert (await scene.queries.token(mint("next"))).creator_record.text == f"1 earlier token: {text}"
        assert figures((await scene.rows())["next"], "creator")[1:3] == (counts, counts is None)
        result = await scene.queries.backtest("creator_earlier == 0")
        assert (result.matched.tokens, result.matched.rate) == (1, counts)
        assert result.matched.peak_mcap_usd.tokens == bool(counts)
        assert any("near-free" in note for note in result.notes) == (counts is False)
        outcome = (await scene.queries.token(mint("first"))).outcome
        assert (outcome.graduated, outcome.near_free) == (
            True,
            not counts if raised and counts is not None else None,
        )

import click

from tokentrail.api.check import recorded_mint
from tokentrail.app import open_store
from tokentrail.cli import options, search, who
from tokentrail.cli.show import print_card
from tokentrail.query.answers import Card
from tokentrail.query.pasted_text import NoTokenError
from tokentrail.query.queries import Queries
from tokentrail.query.search import is_subject
from tokentrail.settings import Settings, load_settings


@click.command("check")
@click.argument("words", nargs=-1, required=True, metavar="ANYTHING")
@click.option("--offline", is_flag=True, default=None, help="Ask only the store.")
@options.replay
@options.allow_private
@options.db
@options.as_json
@click.pass_context
def command(ctx: click.Context, /, words: tuple[str, ...], as_json: bool, **flags: object) -> None:
    """Show the card of a pasted mint, pool or terminal's link, and record the token first if it is missing.

    A post, handle, site or wallet's page is answered as by `who`, and a ticker or name as by `search`.

    It takes a mint with other text around it, a pool's or curve's address, or a token's or pool's URL on
    pump.fun, Axiom, GMGN, DexScreener, Photon, Padre, BullX, Birdeye, GeckoTerminal, Jupiter, Solscan,
    bonk.fun or Bags. A pool is looked up on DexScreener and then GeckoTerminal, and the answer is kept for
    90 days.
    """
    text, settings = " ".join(words), load_settings(**flags)
    try:
        print_card(options.run(_card(settings, text)), as_json=as_json)
    except NoTokenError:
        if not (other := options.run(_other_command(settings, text))):
            raise
        ctx.invoke(other[0], **other[1], db=flags["db"], as_json=as_json)


async def _card(settings: Settings, text: str) -> Card:
    async with open_store(settings, create=True) as store:
        return await Queries(store).token(await recorded_mint(settings, store, text))


async def _other_command(settings: Settings, text: str) -> tuple[click.Command, dict[str, object]] | None:
    async with open_store(settings) as store:
        if await is_subject(store, text):
            return who.command, {"query": text}
        return (search.command, {"words": (text,)}) if (await Queries(store).search(text, 1)).hits else None

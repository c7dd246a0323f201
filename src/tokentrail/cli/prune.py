import sys
from datetime import datetime

import click

from tokentrail.app import open_store
from tokentrail.cli import options
from tokentrail.cli.progress_bar import progress_bar
from tokentrail.cli.terminal import plain, print_json
from tokentrail.disk import room_to_prune
from tokentrail.files.time_parser import parse_time
from tokentrail.model.errors import InputError
from tokentrail.model.times import now, parse_duration
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.ops.disk_report import forget_sizes
from tokentrail.ops.prune import find_account, prune_account, prune_platform
from tokentrail.ops.prune_tokens import count_tokens, prune_tokens
from tokentrail.platforms.registry import PLATFORMS
from tokentrail.settings import Settings, load_settings


@click.command("prune")
@click.option(
    "--before",
    metavar="DATE",
    help="Remove whole tokens that launched before this time (UTC) and have added no link since.",
)
@click.option(
    "--platform",
    type=click.Choice(PLATFORMS, case_sensitive=False),
    help="The platform whose old data --older-than removes.",
)
@click.option(
    "--older-than", metavar="DURATION", help="Remove the platform's counts of this age, such as 30d."
)
@click.option("--texts", is_flag=True, help="Also empty its objects that were last seen that long ago.")
@click.option("--account", metavar="KEY|URL|@HANDLE", help="Remove one account and what it wrote.")
@click.option("--yes", is_flag=True, help="Do it without asking.")
@options.db
@options.as_json
def command(
    before: str | None,
    platform: str | None,
    older_than: str | None,
    texts: bool,
    account: str | None,
    yes: bool,
    as_json: bool,
    db: str | None,
) -> None:
    """Remove old tokens, a platform's old data, or one account. Unless you confirm, it only counts."""
    by_age = older_than or texts
    if (by_age or platform or account) if before else by_age if account else not (platform and older_than):
        raise click.UsageError("Give --before, or --platform with --older-than, or --account.")
    if older_than and older_than.strip().replace(".", "").isdecimal() and float(older_than):
        raise click.UsageError(f"Give --older-than a unit, such as {older_than.strip()}d.")
    settings = load_settings(db=db)
    cutoff = _date(before) if before else now() - parse_duration(older_than or "0")
    archive = EvidenceArchive.of(settings)
    click.get_current_context().with_resource(room_to_prune(settings.db))
    if account:
        account = options.run(_key_of(settings, account, platform))
    chosen = f"account {account}" if account else f"{platform or 'tokens'} before {cutoff:%Y-%m-%d %H:%M} UTC"

    async def prune(dry_run: bool) -> dict[str, int]:
        async with open_store(settings) as store:
            if account:
                found = await find_account(store, account)
                rows = await prune_account(store, found, dry_run=dry_run, archive=archive)
            elif platform:
                rows = await prune_platform(
                    store, platform, cutoff, texts=texts, dry_run=dry_run, archive=archive
                )
            elif dry_run:
                rows = {"tokens": count} if (count := await count_tokens(store, cutoff)) else {}
            else:
                with progress_bar() as progress:
                    rows = await prune_tokens(store, archive, cutoff, now(), progress)
            if not dry_run:
                await store.reclaim()
                if rows and before:
                    await forget_sizes(store)
            return rows

    rows = options.run(prune(dry_run=not yes))
    if as_json:
        print_json({"chosen": chosen, "dry_run": not yes, "rows": rows})
        return
    if not rows:
        click.echo(plain(f"Nothing to prune for {chosen}."))
        return
    click.echo(plain(f"Rows {'pruned' if yes else 'to prune'} for {chosen}:"))
    for name, count in rows.items():
        click.echo(f"  {name:<16}{count:>10,}")
    if yes:
        return
    if sys.stdin.isatty() and click.confirm("This cannot be undone. Go on?", err=True):
        click.echo(f"{sum(options.run(prune(dry_run=False)).values()):,} rows pruned.")
    else:
        click.echo("Nothing was changed. Add --yes to prune them.")


def _date(text: str) -> datetime:
    try:
        return parse_time(text)
    except InputError as fault:
        raise click.UsageError(f"--before: {fault}") from None


async def _key_of(settings: Settings, name: str, platform: str | None) -> str:
    async with open_store(settings) as store:
        return (await find_account(store, name, platform)).key

from typing import Any

import click

from tokentrail.cli.query_output import ask
from tokentrail.cli.terminal import complain, plain, print_json
from tokentrail.cli.trace import trace_options
from tokentrail.net.evidence_archive import EvidenceArchive
from tokentrail.query.words import counted
from tokentrail.report.case import write_case
from tokentrail.settings import load_settings


@click.command("evidence")
@trace_options
@click.option("-o", "--output", metavar="FILE.zip", required=True, help="The file to write.")
def command(seed: str, output: str, db: str | None, as_json: bool, **chosen: Any) -> None:
    """Write a trace as a ZIP file to hand over: a report, the rows, the captures as WARC, and checksums."""
    archive = EvidenceArchive.of(load_settings(db=db))
    case = ask(db, lambda store: write_case(store, archive, seed, output, **chosen))
    if as_json:
        print_json(case)
    else:
        click.echo(
            plain(f"Wrote {output}: {counted(case.tokens, 'token')}, {counted(case.captures, 'capture')}.")
        )
    for note in case.notes:
        complain(note)

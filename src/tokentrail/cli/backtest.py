from collections.abc import Iterator

import click

from tokentrail.api.trail import Trail
from tokentrail.cli import options
from tokentrail.cli.features import tune_for_bulk_rows
from tokentrail.cli.progress_bar import progress_bar
from tokentrail.cli.query_output import dim, heading, table
from tokentrail.cli.terminal import complain, plain, print_json
from tokentrail.index.as_of import Basis
from tokentrail.query.features.backtest import Backtest, Sample, left_out_words, rate_words, verdict_words
from tokentrail.query.words import dollars
from tokentrail.settings import load_settings

_HEADER = ("tokens", "graduated", "unknown", "rate (95%)", "with unknowns", "peak p50", "p90", "p99")


@click.command("backtest")
@click.option("--where", required=True, metavar="EXPR", help="A filter over the feature columns.")
@click.option(
    "--at", default="60s", show_default=True, metavar="DURATION", help="How long after each launch."
)
@options.since
@options.until
@options.as_of
@options.basis
@options.db
@options.as_json
def command(
    where: str,
    at: str,
    since: str | None,
    until: str | None,
    as_of: str | None,
    basis: Basis,
    db: str | None,
    as_json: bool,
) -> None:
    """Show how often the tokens that a filter matched graduated within 24 hours, beside the rest."""
    tune_for_bulk_rows()
    with Trail(load_settings(db=db)) as trail, progress_bar() as progress:
        result = trail.backtest(
            where,
            at,
            since=since,
            until=until,
            as_of=as_of,
            basis=basis,
            progress=lambda done: progress("Tokens", done, None),
        )
    if as_json:
        print_json(result)
    else:
        click.echo("\n".join(_lines(result, at)))
    for note in result.notes:
        complain(note)


def _lines(result: Backtest, at: str) -> Iterator[str]:
    yield f"{plain(result.where)}  {dim(f'{plain(at)} after launch, {result.basis}')}"
    yield verdict_words(result)
    if result.weeks:
        yield heading("Graduation within 24 hours")
        rows: list[tuple[str, ...]] = [("", "", *_HEADER, "")]
        for name, each in [("overall", result), *((f"week of {week.start}", week) for week in result.weeks)]:
            rows += [
                (name, "matched", *_cells(each.matched), each.verdict),
                ("", "rest", *_cells(each.rest), ""),
            ]
        yield from table(rows, right=range(2, 10), header=True)
        yield ""
        yield dim(
            "The second rate counts unknowns as not graduated. Peaks are sampled market caps, so lower bounds."
        )
    yield left_out_words(result.left_out)


def _cells(sample: Sample) -> tuple[str, ...]:
    peaks = sample.peak_mcap_usd
    return (
        *(f"{count:,}" for count in (sample.tokens, sample.graduated, sample.unknown)),
        rate_words(sample.rate, sample.interval),
        rate_words(sample.rate_with_unknown, sample.interval_with_unknown),
        *("-" if peak is None else dollars(peak) for peak in (peaks.p50, peaks.p90, peaks.p99)),
    )

"""The `tokentrail` command. Each subcommand is a module of its name, imported only when it is run."""

import atexit
import gc
import os
import sys
from importlib import import_module

import click

from tokentrail.cli.progress_bar import progress_bar
from tokentrail.cli.terminal import complain
from tokentrail.model.errors import TokentrailError, UsageError
from tokentrail.model.progress import DISPLAY
from tokentrail.model.version import __version__

_SECTIONS = {
    "Record": {
        "demo": "Record a bundled sample offline, and show what it found",
        "record": "Record tokens by mint or from a file",
        "run": "Record launches as they happen, and serve the dashboard",
        "retry": "Read failed entries again",
        "reconcile": "Record the launches that were missed in a time range",
        "refresh": "Sample metrics and look for changes",
    },
    "Ask": {
        "check": "The card of a pasted mint, pool or link, recorded first if it is missing",
        "show": "A token's card",
        "search": "The tokens with a ticker or name, oldest first",
        "who": "The tokens that link something, first to last",
        "trace": "From one clue to the tokens that share its wallets, accounts and sites",
        "evidence": "A trace as a ZIP file to hand over: report, rows and captures",
        "top": "The most reused posts, accounts, venues and sites",
        "features": "One row of signals for each token, as of a time after launch",
        "outcomes": "One row of labels for each token: graduation, peak, market caps",
        "backtest": "What became of the tokens that a filter matched, beside the rest",
        "export": "Write out a collection",
        "route": "How a link is understood",
        "serve": "Serve the dashboard and the API",
    },
    "Operate": {
        "status": "Coverage, backlog, lag, spend and disk growth",
        "doctor": "Check the settings, the servers and each provider",
        "backup": "Write the store to one file, also while recording",
        "reindex": "Build the index again from what is stored",
        "copy": "Copy the store to another back end",
        "prune": "Remove old tokens, or other chosen data",
        "dead-letters": "List or replay the messages that RabbitMQ set aside",
    },
}
_COMMANDS = [name for section in _SECTIONS.values() for name in section]


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"tokentrail.cli.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(12), summary) for name, summary in commands.items()])


_EPILOG = """Results go to standard output, and progress and logs to standard error.

The exit code is 0 when the work was done, whatever the links' statuses. It is 1 when the work was not done, as with
a missing file, rejected rows or a mint that could not be looked up. It is 2 for a wrong option or setting."""


@click.group(cls=_LazyGroup, epilog=_EPILOG, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tokentrail")
@click.option("--db", metavar="PATH|URL", help="The store. Each command takes this too.")
def cli(db: str | None) -> None:
    """Records what every Solana token links to, and answers who used it first."""
    gc.freeze()  # The command's modules are loaded by now.
    gc.enable()
    if db:
        os.environ["TOKENTRAIL_DB"] = db


def main() -> None:
    # Modules are no garbage. Searching them, while they load and again at exit, is a fifth of a short command.
    gc.disable()
    atexit.register(gc.freeze)
    DISPLAY.set(progress_bar)
    try:
        cli(prog_name="tokentrail")
    except TokentrailError as fault:
        complain(str(fault))
        sys.exit(2 if isinstance(fault, UsageError) else 1)

"""docs/reference against the code."""

import click
import pytest

from scripts import reference
from tokentrail.cli import show
from tokentrail.query.signals import finding_codes
from tokentrail.server.dashboard import pages
from tokentrail.store.sqlite import views


@pytest.mark.parametrize("name", reference.PAGES)
def test_the_page_is_current_and_describes_everything(name):
    assert (reference.FOLDER / name).read_text("utf-8") == reference.render(name), "run `make docs`"


@pytest.mark.parametrize(
    ("page", "owner", "attribute", "value"),
    [
        ("commands.md", show.command, "params", [click.Option(["--new"], default=1, show_default=True)]),
        ("commands.md", show.command, "help", None),
        ("findings.md", finding_codes, "DESCRIBED", [finding_codes.Code("new", "note", "")]),
        ("views.md", views, "COLUMN_MEANINGS", {}),
        ("http.md", pages.live, "__doc__", None),
    ],
)
def test_something_without_a_description_is_refused(monkeypatch, page, owner, attribute, value):
    monkeypatch.setattr(owner, attribute, value)
    with pytest.raises(reference.UndescribedError):
        reference.render(page)

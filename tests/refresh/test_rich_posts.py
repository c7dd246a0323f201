"""A post that was stored without its buttons or code is not edited when they are first read."""

import pytest

from tokentrail.model.objects import Content, Text
from tokentrail.refresh.edits import edits


def post(text, links=(), **data):
    fields = {
        "key": "telegram:1/2",
        "platform": "telegram",
        "subtype": "post",
        "url": "https://t.me/cat/2",
        "metrics_latest": {"views": 1},
    }
    return Content(**fields, text=Text(text), outbound_urls=list(links), data=data)


@pytest.mark.parametrize(
    ("stored", "is_edit"),
    [
        (post("CAabc\nsoon"), False),
        (post("CA\nsoon"), False),
        (post("CA xyz\nsoon"), True),
        (post("CA\nsoon", rich=True), True),
    ],
)
def test_only_other_words_are_an_edit(stored, is_edit):
    seen = post("CA\nabc\nsoon", ["https://cat.example.com/"], rich=True)
    values, changed = edits(stored, seen)
    assert (values["text"], values["outbound_urls"], bool(changed)) == (
        seen.text,
        seen.outbound_urls,
        is_edit,
    )

"""The list of codes, against the source of the findings."""

import ast
import inspect
from typing import get_args, get_type_hints

import pytest

import tokentrail
from tokentrail.model.errors import UsageError
from tokentrail.query.answers import LinkedKind
from tokentrail.query.signals import copycats, findings, history_findings
from tokentrail.query.signals.finding_codes import CODES
from tokentrail.query.signals.relations import Relation
from tokentrail.server.dashboard.wording import FILTERS

FILLERS = {"use.kind": get_args(LinkedKind), "relation.via": get_args(get_type_hints(Relation)["via"])}
RULED_OUT = {"search_gone", "site_age", "new_post", "new_site", "new_page", "new_search"}
"""A pattern spells these, and a condition before it keeps that kind away."""
CODE_ARGUMENT = {"_about": 1, "_sharing": 0}


def spellings(node):
    match node:
        case ast.Constant():
            return {node.value}
        case ast.IfExp():
            return spellings(node.body) | spellings(node.orelse)
        case ast.FormattedValue():
            return set(FILLERS[ast.unparse(node.value)])
        case ast.JoinedStr():
            texts = {""}
            for part in node.values:
                texts = {text + more for text in texts for more in spellings(part)}
            return texts
    assert ast.unparse(node) == "code"
    return set()


def test_the_codes_are_those_that_findings_can_have():
    written = set()
    for node in ast.walk(
        ast.parse(
            inspect.getsource(findings) + inspect.getsource(copycats) + inspect.getsource(history_findings)
        )
    ):
        match node:
            case ast.Call(func=ast.Name(id=name)) if name in CODE_ARGUMENT:
                written |= spellings(node.args[CODE_ARGUMENT[name]])
            case ast.keyword(arg="code") | ast.Assign(targets=[ast.Name(id="code")]):
                written |= spellings(node.value)
    assert written - RULED_OUT == CODES
    assert FILTERS.keys() <= CODES


def test_a_filter_takes_each_code_and_no_other(tmp_path):
    with tokentrail.open(tmp_path / "t.db", create=True) as trail:
        assert trail.tokens(findings=sorted(CODES)).tokens == []
        for wrong in ("nope", ["no_links", "reused-post"]):
            with pytest.raises(UsageError, match="reused_post"):
                trail.tokens(findings=wrong)

"""A trace as a file for other programs: GraphML, a table of edges, or JSON."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import msgspec

from tokentrail.files.table_writer import Header, whole_or_nothing, write_rows
from tokentrail.model.errors import UsageError
from tokentrail.query.trace.trace_answer import Trace, TraceToken

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_XML_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}
EDGE_COLUMNS = (
    *("mint", "symbol", "name", "launched_at", "depth", "graduated", "peak_mcap_usd"),
    *("subject", "kind", "label", "strength", "reason", "at", "followed", "why_not"),
)


def write_trace(trace: Trace, path: str) -> None:
    """In the format of the path's extension. The file appears whole or not at all."""
    extension = Path(path).suffix.lower()
    if extension == ".csv":
        write_rows([Header(EDGE_COLUMNS), list(_edge_rows(trace))], path)
    elif extension in (".graphml", ".json"):
        with whole_or_nothing(path) as (file, _):
            file.write(graphml(trace) if extension == ".graphml" else msgspec.json.encode(trace))
    else:
        raise UsageError(f"cannot tell the format of {path}: end its name with .graphml, .csv or .json")


def graphml(trace: Trace) -> bytes:
    """Edges lead from a token to a subject. An unknown value is left out."""
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    graph, declared = Element("graph", edgedefault="directed"), set[str]()

    def add(tag: str, values: dict[str, Any], **ids: str) -> None:
        element = SubElement(graph, tag, {name: _text(id) for name, id in ids.items()})
        for name, value in msgspec.to_builtins(values).items():
            if value is None:
                continue
            if (key := f"{tag}_{name}") not in declared:
                declared.add(key)
                about = {"id": key, "for": tag, "attr.name": name, "attr.type": _XML_TYPES[type(value)]}
                SubElement(root, "key", about)
            text = str(value).lower() if isinstance(value, bool) else _text(str(value))
            SubElement(element, "data", key=key).text = text

    for token in trace.tokens:
        add("node", {"kind": "token", "label": token.ticker, **_token_values(token)}, id=token.mint)
    for subject in trace.subjects:
        add("node", msgspec.structs.asdict(subject), id=_node_id(subject.subject))
    for edge in trace.edges:
        values = {"strength": edge.strength, "reason": edge.reason, "at": edge.at}
        add("edge", values, source=edge.mint, target=_node_id(edge.subject))
    root.append(graph)
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _node_id(subject: str) -> str:
    """One address can be both a mint and another token's creator."""
    return f"subject:{subject}"


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def _token_values(token: TraceToken) -> dict[str, Any]:
    outcome = token.outcome
    peak = outcome.peak_mcap_usd if outcome else None
    return {
        **{name: token[name] for name in ("mint", "symbol", "name", "launched_at", "depth")},
        "graduated": outcome.graduated if outcome else None,
        "peak_mcap_usd": None if peak is None else float(peak),
    }


def _edge_rows(trace: Trace) -> Iterator[dict[str, Any]]:
    """A token that uses nothing still has a row."""
    subjects = {each.subject: each for each in trace.subjects}
    edges = trace.edges_by_token()
    for token in trace.tokens:
        rows = [subjects[edge.subject].to_dict() | msgspec.structs.asdict(edge) for edge in edges[token.mint]]
        for row in rows or [{}]:
            row |= _token_values(token)
            yield {name: row.get(name) for name in EDGE_COLUMNS}

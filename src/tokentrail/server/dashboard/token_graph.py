"""Lays out a token's picture: the token, a tree of what it links, and the other tokens that those lead to."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tokentrail.index.keys import guessed_object
from tokentrail.model.visible import visible
from tokentrail.query import words
from tokentrail.query.answers import Brief, Card, Reuse

_WIDTH, _NARROW_WIDTH = 800, 320
HEIGHT = 34
"""Of one node."""
_ROW = 42
_TOKEN_WIDTH, _THINGS_LEFT, _THINGS_RIGHT, _INDENT = 120, 175, 545, 20
_MOST_OTHERS, _MOST_OF_A_THING = 10, 4
_TONES = {"post": "violet", "account": "info", "venue": "info", "site": "good", "page": "good"}
_RELATED = "related"
_VIA = {"wallet": "creator wallet", "tracking": "tracking id", "similar_image": "look-alike image"}


@dataclass
class Node:
    label: str
    detail: str
    tone: str
    subject: str | None = None
    mint: str | None = None
    x: float = 0
    y: float = 0
    width: float = _TOKEN_WIDTH
    children: list["Node"] = field(default_factory=list)
    others: list[tuple[Brief, str]] = field(default_factory=list)
    """Each with what ties it to the thing. Only a related token gets a solid edge."""

    @property
    def fitted(self) -> str:
        room = int(self.width / 7.5) - 1
        return self.label if len(self.label) <= room else self.label[: room - 1] + "…"


class Picture(NamedTuple):
    width: float
    height: float
    nodes: list[Node]
    edges: list[tuple[str, bool]]
    """A path, and whether it is solid."""


def picture(card: Card) -> Picture | None:
    roots = _things(card)
    if not roots:
        return None
    things, edges = _tree(roots, _THINGS_LEFT, _THINGS_RIGHT)
    others: dict[str, Node] = {}
    for thing in things:
        for brief, tie in thing.others:
            if tie == _RELATED if brief.mint in others else len(others) < _MOST_OTHERS:
                others[brief.mint] = _other(brief, tie)
    rows = max(len(things), len(others))
    for number, other in enumerate(others.values()):
        other.x, other.y = _WIDTH - _TOKEN_WIDTH, (number + 0.5) * rows * _ROW / len(others) - _ROW / 2
    token = _this_token(card)
    token.y = (roots[0].y + roots[-1].y) / 2
    edges += [(_curve(token, root), True) for root in roots]
    for thing in things:
        ties = {brief.mint: tie == _RELATED for brief, tie in thing.others if brief.mint in others}
        edges += [(_curve(thing, others[mint]), related) for mint, related in ties.items()]
    return Picture(_WIDTH, (rows - 1) * _ROW + HEIGHT, [token, *things, *others.values()], edges)


def narrow_picture(card: Card) -> Picture:
    """For a phone: one tree, in which the other tokens stand under the thing that leads to them."""
    token = _this_token(card)
    token.children = _things(card)
    for thing in _tree(token.children, 0, 0)[0]:
        thing.children[:0] = {brief.mint: _other(brief, tie) for brief, tie in thing.others}.values()
    nodes, edges = _tree([token], 0, _NARROW_WIDTH)
    return Picture(_NARROW_WIDTH, (len(nodes) - 1) * _ROW + HEIGHT, nodes, edges)


def _tree(roots: list[Node], left: float, right: float) -> tuple[list[Node], list[tuple[str, bool]]]:
    """Gives each node a row, indented under its parent."""
    nodes: list[Node] = []
    edges: list[tuple[str, bool]] = []

    def place(node: Node, x: float) -> None:
        node.x, node.y, node.width = x, len(nodes) * _ROW, right - x
        nodes.append(node)
        for child in node.children:
            place(child, x + _INDENT)
            solid = not child.mint or child.detail == _RELATED
            edges.append((f"M{x + 9} {node.y + HEIGHT}V{child.y + HEIGHT / 2}H{child.x}", solid))

    for root in roots:
        place(root, left)
    return nodes, edges


def _things(card: Card) -> list[Node]:
    nodes: dict[str, Node] = {}
    roots: list[Node] = []
    holders: dict[str, Node] = {}
    """By an object's key, the post or venue that names it as its author, place or quote."""
    objects = {each["key"]: each for each in card.objects}
    for use in card.reuse:
        node = nodes[use.subject] = _thing(use, card.mint)
        key = _key(use, card)
        holder = None if use.named else holders.get(key)
        (holder.children if holder else roots).append(node)
        for name in ("creator", "venue", "parent"):
            if named := objects.get(key, {}).get(name):
                holders.setdefault(named, node)
    for group in (*card.related, *card.same_image):
        if group.subject not in nodes:
            detail = f"{_VIA.get(group.via, group.via)} · shared with {words.counted(group.count, 'token')}"
            roots.append(nodes.setdefault(group.subject, Node(group.label, detail, "plain", group.subject)))
        # Anyone can copy an image, so it relates no tokens.
        tie = _RELATED if group in card.related else _VIA.get(group.via, "same image")
        nodes[group.subject].others += [(brief, tie) for brief in group.tokens[:_MOST_OF_A_THING]]
    return roots


def _key(use: Reuse, card: Card) -> str:
    if use.subject.startswith(f"{use.kind}:"):
        return use.subject.partition(":")[2]
    named = [link.object for link in card.links if link.root and link.target == use.subject]
    return named[0] if named else guessed_object(use.subject) if use.kind == "post" else use.subject


def _thing(use: Reuse, mint: str) -> Node:
    noun = words.noun(use.kind, use.platform, use.source_type)
    if not use.named:
        noun = {"post": f"quoted {noun}", "account": "author"}.get(use.kind, noun)
    place = f"{words.ordinal(use.rank)} of " if use.rank and use.effective > 1 else ""
    detail = f"{noun} · {place}{words.counted(use.effective, 'token')}"
    detail += " · tied" if use.tied else ""
    node = Node(use.label, detail, _TONES.get(use.kind, "plain"), use.subject)
    if use.first and use.first.mint != mint and not use.tied_with_first:
        tie = "tied for first" if use.first.tied else "was first" if use.certain else "first recorded"
        node.others = [(use.first, tie)]
    return node


def _this_token(card: Card) -> Node:
    return _token(Brief(mint=card.mint, name=card.name, symbol=card.symbol), "this token", "warn")


def _other(brief: Brief, tie: str) -> Node:
    return _token(brief, tie, "bad" if tie == _RELATED else "plain")


def _token(brief: Brief, detail: str, tone: str) -> Node:
    label = visible(brief.symbol) or visible(brief.name) or words.short(brief.mint)
    return Node(label, detail, tone, mint=brief.mint)


def _curve(start: Node, end: Node) -> str:
    x, middle = start.x + start.width, (start.x + start.width + end.x) / 2
    first, last = start.y + HEIGHT / 2, end.y + HEIGHT / 2
    return f"M{x} {first}C{middle} {first} {middle} {last} {end.x} {last}"

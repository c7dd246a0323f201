"""Lays out a trace: a row for each token in the order of launch, and beside the rows what the tokens share."""

from statistics import fmean
from typing import NamedTuple

from tokentrail.query.trace.trace_answer import Trace, TraceSubject, TraceToken

BOX_HEIGHT = 32
_ROW, _BOX_ROW = 17, 37
_MOST_TOKENS, _MOST_SUBJECTS = 150, 70
_TONES = {"account": "info", "venue": "violet", "site": "good", "page": "good", "wallet": "bad"}


class Layout(NamedTuple):
    name: str
    width: int
    box_width: int
    tokens_x: int
    dated: bool
    """There is room for each token's launch time."""


LAYOUTS = Layout("large", 720, 230, 440, True), Layout("small", 340, 185, 240, False)


class Box(NamedTuple):
    subject: TraceSubject
    y: float
    tone: str
    curves: list[tuple[str, bool]]
    """The path to each of its tokens, and whether that edge is own."""


class Drawing(NamedTuple):
    height: float
    rows: list[tuple[TraceToken, float]]
    boxes: list[Box]
    whole: bool
    """False if the trace has more tokens or shared subjects than are drawn."""


def draw(trace: Trace, layout: Layout) -> Drawing:
    nearest = {each.mint for each in sorted(trace.tokens, key=lambda each: each.depth)[:_MOST_TOKENS]}
    tokens = [each for each in trace.tokens if each.mint in nearest]
    edges = {
        subject: drawn
        for subject, every in trace.edges_by_subject().items()
        if (drawn := [each for each in every if each.mint in nearest])
    }
    shared = [each for each in trace.subjects if each.subject in edges and (each.seed or each.tokens > 1)]
    subjects = sorted(shared, key=lambda each: each.hub and not each.seed)[:_MOST_SUBJECTS]
    height = max(len(tokens) * _ROW, len(subjects) * _BOX_ROW, _BOX_ROW)
    y_of = {each.mint: round((at + 0.5) * height / len(tokens), 1) for at, each in enumerate(tokens)}
    # Each box lies as near to the middle of its tokens as the boxes above and below it allow.
    middles = {each.subject: fmean(y_of[edge.mint] for edge in edges[each.subject]) for each in subjects}
    boxes, y = [], -_BOX_ROW / 2
    for at, subject in enumerate(sorted(subjects, key=lambda each: middles[each.subject])):
        lowest = height - (len(subjects) - at - 0.5) * _BOX_ROW
        y = round(min(max(middles[subject.subject], y + _BOX_ROW), lowest), 1)
        tone = "plain" if subject.hub else _TONES.get(subject.kind, "warn")
        curves = []
        for edge in edges[subject.subject]:
            bend, end = (layout.box_width + layout.tokens_x) // 2, y_of[edge.mint]
            path = f"M{layout.box_width} {y}C{bend} {y} {bend} {end} {layout.tokens_x} {end}"
            curves.append((path, edge.strength == "own"))
        boxes.append(Box(subject, y - BOX_HEIGHT / 2, tone, curves))
    whole = len(tokens) == len(trace.tokens) and len(subjects) == len(shared)
    return Drawing(height, [(each, y_of[each.mint]) for each in tokens], boxes, whole)

"""How an answer prints in a notebook or at Python's prompt. Strangers' text stays one line of text."""

from collections.abc import Mapping, Sequence
from html import escape

Sections = Mapping[str, Sequence[tuple[str, str]]]
"""Under each heading, rows of a label and a text."""
_LONGEST = 300


def as_text(title: str, sections: Sections) -> str:
    lines = [_line(title)]
    for heading, rows in sections.items():
        if rows:
            width = max(len(_line(label)) for label, _ in rows)
            lines += [heading, *(f"  {_line(label):{width}}  {_line(text)}" for label, text in rows)]
    return "\n".join(lines)


def as_html(title: str, sections: Sections) -> str:
    """The classes keep MathJax from reading two dollar signs as a formula."""

    def cell(tag: str, text: str, span: int = 1) -> str:
        return f'<{tag} colspan="{span}" style="text-align:left"><bdi>{escape(_line(text))}</bdi></{tag}>'

    lines = [cell("th", title, 2)]
    for heading, rows in sections.items():
        if rows:
            lines += [cell("th", heading, 2), *(cell("td", label) + cell("td", text) for label, text in rows)]
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return f'<table class="tex2jax_ignore mathjax_ignore">{body}</table>'


def _line(text: str) -> str:
    line = "".join(each if each.isprintable() else " " for each in text[:_LONGEST])
    return f"{line}…" if text[_LONGEST:] else line

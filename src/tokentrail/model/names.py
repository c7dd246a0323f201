"""Tokens' names and tickers, made comparable."""


def comparable(text: str) -> str:
    return text.strip().removeprefix("$").casefold()

"""Which column of a file holds what, judged by its name and by its values."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from tokentrail.files.cells import BEHIND, addresses_in, linked_in, nested_in, text_of
from tokentrail.files.column_names import FIELDS, LINKS, OTHER, SURE, VAGUE, name_of, plain_name
from tokentrail.files.time_parser import shown
from tokentrail.model.addresses import NOT_TOKENS, WRAPPED_SOL, has_key, is_launched, is_mint
from tokentrail.model.errors import InputError, UsageError
from tokentrail.model.token_input import FileLayout

Choices = Mapping[str, str | Iterable[str]]
"""The user's own word: for a field, its column or columns. An empty name leaves the field out."""

_MAX_COLUMNS = 5000
_MAX_DEPTH = 8
_VALUES_JUDGED = 50
_URL = re.compile(r"(?:https?://|www\.)\S+$|(?:x\.com|t\.me)/\S+$", re.IGNORECASE).match
_SOCIAL = re.compile(
    r"(?:https?://)?(?:www\.)?(?:(?P<twitter>(?:x|twitter)\.com)|(?P<telegram>t\.me)|(?P<discord>discord\.gg))/",
    re.IGNORECASE,
).match
_PAIR_NAME = re.compile(r"\S ?[/-] ?(?:W?SOL|USD[CT1])$|^W?SOL ?[/-]").search
_POOL_NAME = re.compile(r"pool|pair|lp|amm|address$").match
_PAIR_COLUMN = re.compile(r"pair(?:address|id|name|url|link)?").fullmatch
_EVENTS = frozenset({"buy", "sell", "swap", "migrate", "migration"})
_OF_EVENTS = re.compile(r"pnl|(?:entry|exit|buy|sell)price|caller|likes$|retweets$").match
_ACCOUNT = re.compile(r"[^.]*\.[^/]*/?(?:i/\w+/|s/)?[^/?]*|").match
_FLAGS = frozenset({"true", "false", "yes", "no", "y", "n", "1", "0", "✅", "❌"})
_ROW_NUMBER = re.compile(r"|n|no|id|row|index(?:level\d)?|unnamed\d*")


class FileColumn:
    def __init__(self, path: str) -> None:
        self.path, self.name = path, name_of(path)
        self.field: str | None = None
        self.order = self.name.order * 1000 + path.count(".")
        self.inner: dict[str, FileColumn] = {}
        self.values: list[Any] = []
        self.judged = self.left_out = False
        self.holds_handles = self.name.plain.endswith(("handle", "username"))
        self.urls_only = False
        """Only its values say that it holds links, so its other values are none."""
        self.is_figures = False
        """It holds an object of numbers that mean nothing here, such as a day's trades."""
        self.is_data = not _ROW_NUMBER.fullmatch(self.name.plain)
        self.may_nest = self.name.field not in ("name", "symbol", "description")


Cells = list[tuple[FileColumn, Any]]


class Columns:
    """The mint is chosen from the first rows. Any other column is judged once it has a value."""

    def __init__(self, sample: Iterable[dict[str, Any]], choices: Choices, layout: FileLayout) -> None:
        self._root, self._layout = FileColumn(""), layout
        self._all: list[FileColumn] = []
        self._rows: set[frozenset[FileColumn]] = set()
        rows = list(map(self.cells, sample))
        for cells in rows:
            self._rows.add(frozenset(column for column, _ in cells))
            for column, value in cells:
                if len(column.values) < _VALUES_JUDGED:
                    column.values.append(value)
        self._addresses = {column: found for column in self._all if (found := _addresses(column.values))}
        self._choices = choices
        self._chosen = self._find(choices)
        chosen = [column for column, field in self._chosen.items() if field == "mint"]
        self.mint = chosen[0] if chosen else self._choose_mint()
        # Beside another column that is the mint, a bare `address` is the row's own, and so a pool's.
        pools = [
            each
            for each in self._addresses
            if (_POOL_NAME(each.name.plain) and not each.name.loose and self._differ(self.mint, each))
        ]
        # Lists of pools lead with the pool, or speak of a base. Their creator and time are the pool's.
        leads = any(self._all.index(each) < self._all.index(self.mint) for each in pools[:1])
        self.of_pools = leads or self.mint.name.is_side or "base" in self.mint.path.lower()
        self._time_may_be_pools = self._names_a_pool(pools)
        self._of_events = self._lists_events(rows)
        self.has_links = False
        self.has_flags = False
        """A column says only whether the token has a link, so its links are still unknown."""
        for column in self._all:
            if column.values or column.name.field in LINKS:
                self.judge(column, column.values)
            column.is_figures = bool(column.inner) and all(
                each.values
                and not each.name.field
                and each not in self._chosen
                and str not in map(type, each.values)
                for each in column.inner.values()
            )

    def cells(self, record: dict[str, Any]) -> Cells:
        """A record's values that are not empty, out of all its nesting."""
        found: Cells = []
        self._flatten(self._root, record, found, 0)
        return found

    def judge(self, column: FileColumn, values: list[Any]) -> None:
        urls = [value.strip() for value in values if isinstance(value, str) and _URL(value.strip())]
        column.field = self._chosen.get(column) or self._field(column, values, urls)
        if column.field in self._choices and column not in self._chosen:
            column.field = None
        column.judged = True
        if column.field:
            if not column.inner or values:
                self._layout.columns.setdefault(column.field, []).append(column.path)
            self.has_links |= column.field in LINKS
            column.urls_only = column.field in LINKS and not column.name.field and column not in self._chosen
        elif (urls and len(urls) * 2 >= len(values)) or _addresses(values):
            column.left_out = True
            if self._addresses.get(column, ()) != self._addresses.get(self.mint):
                self._layout.left_out.append(column.path)

    def _field(self, column: FileColumn, values: list[Any], urls: list[str]) -> str | None:
        name = column.name
        if column is self.mint or (name.is_mint and not self._share_a_row(self.mint, column)):
            return "mint"
        if name.plain == "createdon" and not any(re.search(r"^\d|\s\d", str(value)) for value in values):
            return None  # in token metadata, it is the launchpad
        if name.subject != "token" and name_of(name.parent).subject != "token":
            if name.field == "created_at" and (self.of_pools or self._time_may_be_pools):
                return "first_pool_at"
            if name.field == "created_at" and self._of_events and name.plain == "createdat":
                return "seen_at"
            if self.of_pools and name.field in ("creator", "slot") and not name.loose:
                return None
            if name.field == "name" and self.of_pools and any(map(_PAIR_NAME, map(str, values))):
                return None
        if name.field in LINKS and values and (words := _words(values)) <= _FLAGS:
            self.has_flags |= bool(words & {"true", "yes", "y", "1", "✅"})
            return None
        if name.field in LINKS or name.field in ("creator", "first_pool_at"):
            return name.field
        if name.field:
            return name.field if not name.loose or name.parent == self.mint.name.parent else None
        if name.mint_rank == OTHER or not urls:
            return None
        # One account beside token after token is where they were found, such as a caller's channel.
        accounts = {found[0].lower() for url in urls if (found := _ACCOUNT(url))}
        if len(accounts) * 3 <= min(len(urls), len(self._addresses.get(self.mint, ()))):
            return None
        sites = [found.lastgroup for url in urls if (found := _SOCIAL(url))]
        if len(sites) * 2 > len(values):
            return sites[0] if len(set(sites)) == 1 else "link"
        if name.plain.endswith(("website", "websiteurl")):
            return "website"
        return "link" if name_of(name.parent).field in LINKS else None

    def _names_a_pool(self, pools: list[FileColumn]) -> bool:
        """Whether a bare `created_at` may be a pool's. A launchpad's own list has `mint`, `pool` and the mint's."""
        name, filled = self.mint.name, [each.name for each in self._all if each.values]
        is_launchpads = "mint" in name.plain
        if pools and name.subject == "token" and not is_launchpads:
            return True
        if any(each.field == "first_pool_at" for each in filled):
            return False  # The pool's time has a column of its own.
        has_pair = any(_PAIR_COLUMN(each.plain) and not each.loose for each in filled)
        return has_pair or (bool(pools) and not is_launchpads)

    def _lists_events(self, rows: list[Cells]) -> bool:
        """A bot's table of trades or alerts has its own rows' `created_at`. A token is launched only once."""
        own = (each for each in self._all if each.values and not each.name.loose and not each.name.field)
        if any(_OF_EVENTS(each.name.plain) or _words(each.values) <= _EVENTS for each in own):
            return True
        times = [each for each in self._all if each.name.field == "created_at"][:1]
        pairs = {
            (str(row.get(self.mint)), str(row[at])) for at in times for row in map(dict, rows) if at in row
        }
        return len(pairs) > len(dict(pairs)) * 1.2 + 2

    def _find(self, choices: Choices) -> dict[FileColumn, str]:
        chosen = {}
        for field, paths in choices.items():
            if field != "mint" and field not in FIELDS:
                raise UsageError(f"{shown(field)} is no field: the fields are mint, {', '.join(FIELDS)}")
            for path in filter(None, [paths] if isinstance(paths, str) else paths):
                found = [column for column in self._all if column.path == path]
                found = found or [each for each in self._all if plain_name(each.path) == plain_name(path)]
                if not found:
                    raise InputError(f"it has no column {shown(path)}, only {_listed(self._all)}")
                chosen[found[0]] = field
        return chosen

    def _choose_mint(self) -> FileColumn:
        scores = {column: self._score(column) for column in self._all if column not in self._chosen}
        top = max(scores.values(), default=0)
        best = sorted((column for column in scores if scores[column] == top), key=lambda each: each.order)
        if top < VAGUE and not self._addresses:
            raise InputError(f"no column holds mints, among {_listed(self._all)}")
        if top < VAGUE:
            doubt = f"no column is named mint, and {_listed(self._addresses)} may hold pools or wallets"
        elif any(self._differ(best[0], other) and not other.name.is_side for other in best[1:]):
            doubt = f"any of {_listed(best)} may be the mint"
        elif top == VAGUE and best[0].name.mint_rank == VAGUE and self._may_hold_others(best[0]):
            doubt = f"{_listed(best)} may hold pools or wallets"
        else:
            return best[0]
        raise InputError(f"{doubt}. Say which column is the mint with --column mint=NAME")

    def _score(self, column: FileColumn) -> float:
        rank, found = column.name.mint_rank, self._addresses.get(column)
        if not found or found <= NOT_TOKENS:
            # Its rows are rejected one by one, rather than read from some other address.
            return VAGUE + 0.5 if column.name.is_mint else min(rank, 0 if self._addresses else VAGUE)
        proven = sum(map(is_launched, found)) * 10 >= len(found)
        return rank + proven / (2 if rank >= SURE else 1) - (column.name.loose and rank > 0) / 4

    def _differ(self, one: FileColumn, other: FileColumn) -> bool:
        ours, theirs = self._addresses.get(one, set()), self._addresses.get(other, set())
        return not (ours <= theirs or theirs <= ours) and self._share_a_row(one, other)

    def _share_a_row(self, one: FileColumn, other: FileColumn) -> bool:
        """Where two files were joined, rows name their mint in two ways, and no row in both."""
        return any(one in row and other in row for row in self._rows)

    def _may_hold_others(self, vague: FileColumn) -> bool:
        """Its addresses are derived, or also stand under another thing's name, or the rows are pairs."""
        found = self._addresses.get(vague, set())
        others = [each for each in self._addresses if each.name.subject not in (None, "token")]
        if len(found) >= 10 and sum(map(has_key, found)) * 10 < len(found):
            return True
        # A wallet tracker's export has only addresses and their names.
        is_labels = len(found) >= 5 and {each.name.field for each in self._all} == {None, "name"}
        if is_labels or any(self._addresses[each] == found for each in others):
            return True
        return not any(each.name.subject == "pool" for each in others) and any(
            each.name.subject == "quote"
            or (WRAPPED_SOL in each.values and each is not vague)
            or sum(bool(_PAIR_NAME(str(v))) for v in each.values) * 2 > len(each.values)
            for each in self._all
        )

    def _flatten(self, outer: FileColumn, record: dict[str, Any], found: Cells, depth: int) -> None:
        inner = outer.inner
        for key, value in record.items():
            column = inner[key] if key in inner else self._add(outer, key)
            kind = type(value)
            if kind is str:
                if BEHIND in value or (value[:1] in "<=" and column.may_nest):
                    value = _shown_or_linked(column, value)
                if not value or (column.urls_only and not _URL(value.strip())):
                    continue
                if value[0] not in "{[" or not column.may_nest:
                    found.append((column, value))
                    continue
                kind = type(value := nested_in(value))
            if kind is dict:
                if column.is_figures and column.inner.keys() >= value.keys():
                    continue
                if depth < _MAX_DEPTH:
                    self._flatten(column, value, found, depth + 1)
            elif kind is list:
                self._flatten_list(column, value, found)
            elif value is not None:
                found.append((column, value))

    def _flatten_list(self, column: FileColumn, items: list[Any], found: Cells) -> None:
        """Only lists of links are columns: the objects in others are pools, holders or trades."""
        for item in items if column.name.field in LINKS or column.name.plain.endswith("urls") else ():
            if type(item) is str:
                found.append((column, item))
            elif type(item) is dict and (url := item.get("raw") or item.get("url") or item.get("handle")):
                label = item.get("field") or item.get("type") or item.get("label") or item.get("platform")
                field = name_of(str(label)).field
                if field in LINKS and field != column.name.field:
                    found.append((column.inner.get(field) or self._add(column, field), url))
                elif label != "description":  # those are found in the description again
                    found.append((column, url))

    def _add(self, outer: FileColumn, key: Any) -> FileColumn:
        column = FileColumn(f"{outer.path}.{key}" if outer.path else str(key))
        if len(self._all) >= _MAX_COLUMNS and not column.name.field and column.name.mint_rank < SURE:
            column.judged = column.left_out = True  # keys that are data, such as each holder's address
            return column
        self._all.append(column)
        outer.inner[key] = column
        return column


def _shown_or_linked(column: FileColumn, value: str) -> str:
    """Behind "X" or "7GCi…W2hr" lies the value. Behind a name or a whole mint lies only a chart."""
    text, url = value.rsplit(BEHIND, 1) if BEHIND in value else linked_in(value)
    is_whole = is_mint(text.strip()) or column.name.field not in (None, "image", "uri", *LINKS)
    return text if is_whole or not url else url


def _words(values: list[Any]) -> set[str]:
    return {str(value).strip().lower() for value in values}


def _addresses(values: list[Any]) -> set[str]:
    """Those of a column that mostly holds one address a cell."""
    texts = [text for value in values if type(value) is str and (text := text_of("", value))]
    found = [named[0] for text in texts if len(text) < 300 and len(named := addresses_in(text)) == 1]
    return set(found) if len(found) * 2 >= len(texts) or any(map(is_mint, texts)) else set()


def _listed(columns: Iterable[FileColumn]) -> str:
    paths = [shown(column.path) for column in columns if not column.inner]
    return ", ".join(paths[:12]) + (" and more" if len(paths) > 12 else "")

"""Who owns a host, by the Public Suffix List, and what kind of site it is, by the lists in `domains.txt`."""

from functools import cache, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from tokentrail.model.errors import UsageError
from tokentrail.model.url import is_ip, parse_address

_RANKED = ("site", "shortener", "directory", "tool", "social_post", "social", "reference")
"""A domain on several of these lists takes the first."""
_SHARED = "shared"


class _Lists:
    def __init__(self) -> None:
        self.list_of: dict[str, str] = {}
        self.shared: set[str] = set()
        self.edition = object()

    def add(self, entries: list[tuple[str, str]]) -> None:
        self.edition = object()
        self.shared.update(domain for name, domain in entries if name == _SHARED)
        for ranked in reversed(_RANKED):
            self.list_of.update((domain, name) for name, domain in entries if name == ranked)


@cache
def _lists() -> _Lists:
    lists = _Lists()
    lists.add([(name, domain) for _, name, domain in _read(Path(__file__).with_name("domains.txt"))])
    return lists


def _read(path: Path) -> list[tuple[int, str, str]]:
    """(line, list, domain) for every entry."""
    entries, name = [], ""
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1):
        for word in line.partition("#")[0].lower().replace(",", " ").split():
            if word.startswith("["):
                name = word.strip("[]").removeprefix("web_")
            else:
                entries.append((number, name, word))
    return entries


def extend_lists(path: str | PathLike[str]) -> None:
    """Adds a file in the format of `domains.txt`. Its entries win over the bundled ones."""
    try:
        entries = _read(Path(path))
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is not UTF-8 text"
        raise UsageError(f"cannot read the domain lists in {path}: {cause}") from error
    checked = []
    for number, name, word in entries:
        if name not in (*_RANKED, _SHARED):
            known = ", ".join(f"[{name}]" for name in (*_RANKED, _SHARED))
            raise UsageError(f"{path}, line {number}: {word!r} must stand under one of {known}")
        address = parse_address(word if "://" in word else f"https://{word.lstrip('*.')}")
        if not address or address.path != "/":
            raise UsageError(f"{path}, line {number}: {word!r} is not a domain")
        checked.append((name, address.host.removeprefix("www.")))
    _lists().add(checked)


def edition() -> object:
    """Changes whenever the lists do, so a cache of what follows from them takes it into its key."""
    return _lists().edition


def list_of(host: str) -> str:
    """The list that holds this host or its nearest parent; `site` if none does."""
    listed = _lists().list_of
    while host:
        if name := listed.get(host):
            return name
        host = host.partition(".")[2]
    return "site"


def shared_hosts() -> set[str]:
    """Hosts that give each customer a subdomain, and that the Public Suffix List lacks."""
    return _lists().shared


@cache
def _suffix_list(punycode: bool, only_icann: bool) -> Any:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(accept_encoded_idn=punycode, only_icann=only_icann)


def _suffixes(host: str, *, only_icann: bool = False) -> Any:
    """Spelling the list in Punycode takes most of its loading time, and few hosts need that."""
    return _suffix_list("xn--" in host.lower(), only_icann)


def owner_domain(host: str) -> str:
    """The part of a host that one owner controls: `cat.com` of `a.cat.com`, but all of `cat.vercel.app`."""
    host = host.lower().rstrip(".")
    if is_ip(host):
        return host
    domain = _registrable(host)
    # The longest listed parent wins, and it may itself be a subdomain, as `space.z.ai` is.
    while len(host) > len(domain):
        label, _, parent = host.partition(".")
        if label != "www" and parent in shared_hosts():
            return host
        host = parent
    return domain


@lru_cache(maxsize=512)  # One read asks this of its host several times.
def _registrable(host: str) -> str:
    return _suffixes(host).privatesuffix(host) or host


def is_shared_host(host: str) -> bool:
    """Whether the owner's domain is lent by a hosting service, and so has no registration of its own."""
    domain = owner_domain(host)
    return not is_ip(domain) and _suffixes(domain, only_icann=True).privatesuffix(domain) not in (
        domain,
        None,
    )


def has_known_suffix(host: str) -> bool:
    return _is_top_level(host.rpartition(".")[2])


@lru_cache(maxsize=4096)
def _is_top_level(label: str) -> bool:
    # South Africa lists only its second level.
    return _suffixes(label).publicsuffix(f"a.co.{label}", accept_unknown=False) is not None

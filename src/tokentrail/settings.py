"""Reads the settings from flags, variables, `.env` and `tokentrail.toml`."""

import os
import re
import tomllib
from collections.abc import Iterable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, get_origin

import msgspec
from msgspec import Meta, Struct, field

from tokentrail.model.errors import UsageError
from tokentrail.model.times import parse_duration

_PREFIX = "TOKENTRAIL_"
_FILE = "tokentrail.toml"
_SWITCHES = {"yes": True, "on": True, "no": False, "off": False}
_COMMAS_OR_SPACES = r"[,\s]"
_SEPARATORS = {"replay": ",", "refresh_schedule": r",|\s(?=\d)"}
"""For the lists whose items may hold a space: a path, or `5 min`."""
_ADDRESS_LIKE = re.compile(r"(?i)none|(?=.*[.:])[\da-f.:\[\]]+(%[\w\]:]+)?")
_INJECTED_NAME = re.compile(r"_SERVICE_(HOST|PORT)|_PORT_\d+_")
_INJECTED_VALUE = re.compile(r"(tcp|udp|sctp)://")
"""What Kubernetes and Docker's links set for a service that is named tokentrail, TOKENTRAIL_PORT included."""
Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Amount = Annotated[float, Meta(ge=0)]


class Settings(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """No setting is required. A flag wins over a `TOKENTRAIL_NAME` variable, a variable wins over `.env`,
    and `.env` wins over `tokentrail.toml`. Both files are read from the working folder, and
    `TOKENTRAIL_CONFIG` names another TOML file. In Python, pass a setting by name:
    `tokentrail.open("trail.db", enable_paid=True)`.

    In a variable, write a table as JSON, and a list as JSON or separated by commas or spaces. In the TOML
    file, put plain settings above the first table. A near miss of a name, such as `TOKENTRAIL_OFLINE`, is
    an error.

    Put keys in variables or in `.env`. Keys never reach a log, an archive or the store.

    ```toml
    db = "/var/lib/tokentrail/trail.db"
    keep = "90d"
    [rate_limits]
    jupiter = "600/60s"
    ```
    """

    db: str = "tokentrail.db"
    """The store: a SQLite file on a local disk, or a `mongodb://host/database` URL."""
    redis_url: str | None = None
    """A Redis server through which many workers share their locks and rate limits."""
    amqp_url: str | None = None
    """A RabbitMQ server from which `run` takes `token.flow` trade events."""
    amqp_exchange: str = "tokens"
    """The exchange to which your publisher sends the trade events."""
    amqp_routing_key: str = "token.flow"
    """The routing key of the trade events."""
    amqp_queue: str = "tokentrail.flow"
    """The queue that tokentrail declares and reads. Workers with the same queue share its events."""
    amqp_prefetch: Count = 256
    """How many unacknowledged messages one worker may hold."""
    amqp_features: list[str] = []
    """Times after launch, such as `60s`, at which `run` publishes each token's feature row to RabbitMQ. The
    time is the routing key.
    """
    amqp_features_exchange: str = "tokentrail.features"
    """The topic exchange to which the feature rows are published."""
    event_fields: dict[str, str] = {}
    """A table from an event's field names, such as `tokenAddress`, to your publisher's names, which may be
    dotted paths.
    """

    jupiter_key: str | None = None
    """A Jupiter API key, which raises Jupiter's rate limit."""
    solanatracker_key: str | None = None
    """A Solana Tracker key, which adds a source of tokens' links and of past launches."""
    twitterapi_key: str | None = None
    """A key for twitterapi.io, which reads X communities and stands in when the free X providers fail. It
    is paid: see `enable_paid`.
    """
    youtube_key: str | None = None
    """A YouTube Data API key, with which videos and channels are read with their counts."""
    github_token: str | None = None
    """A GitHub token, which raises GitHub's limit from 60 to 5,000 requests an hour."""
    apify_token: str | None = None
    """An Apify token, for Instagram and for more of TikTok and Reddit. It is paid: see `enable_paid`."""
    urlscan_key: str | None = None
    """A urlscan.io key, which adds older scans and the count of a site's technologies."""
    enable_paid: bool = False
    """Allows calls that cost money. A paid provider also needs its key and a `daily_budget_usd` above 0."""
    daily_budget_usd: Amount = 0
    """The most that all workers together may spend in a UTC day, at list prices. The last fifth is kept for
    traded tokens and your own commands.
    """
    run_budget_usd: Amount | None = None
    """The most that one process may spend. By default only the daily budget applies."""

    endpoints: dict[str, str] = {}
    """A table from a service's name to the URL to use for it, such as your own node for `solana_rpc` and
    `solana_ws`. `"*"` sends every service to `URL/NAME`. These URLs may be private addresses.
    """
    rate_limits: dict[str, str] = {}
    """A table from a service's name or a site's host to a rate, such as `"600/60s"`, or to `"off"` for no
    limit. `"*"` stands for every service.
    """
    ipfs_gateways: list[str] = field(
        default_factory=lambda: [
            "https://pump.mypinata.cloud",
            "https://ipfs.filebase.io",
            "https://4everland.io",
            "https://gateway.pinata.cloud",
        ]
    )
    """The IPFS gateways, in the order in which they are tried. Their service names are `ipfs-1`, `ipfs-2`
    and so on.
    """
    rdap_servers: dict[str, str] = {}
    """A table from a top-level domain to its registry's RDAP URL, where domains' registration dates are
    looked up.
    """
    domain_lists: str | None = None
    """A file that adds domains to the built-in lists of news sites, launch tools and other kinds of
    website.
    """
    proxy: str | None = None
    """An HTTP or HTTPS proxy for every request. `HTTP_PROXY` is ignored. The proxy does its own DNS
    look-ups, so set it to refuse private addresses.
    """
    resolve: dict[str, str] = {}
    """A table from a host name to `ADDRESS:PORT`, or to `none` for a dead name, which is used in place of
    DNS. Private addresses are still refused.
    """
    allow_private: bool = False
    """Lets tokens' links reach private addresses. Strangers choose those links, so use this only in tests
    and benchmarks.
    """
    request_timeout: Positive = 15
    """The seconds that a request and its redirects may take. Waiting for a rate limit does not count."""
    connections_per_host: Count = 8
    """How many requests may be open to one website. A provider gets eight times as many, and GitHub gets
    one.
    """
    concurrency: Count = 128
    """How many tokens `record` reads at once. `run` works on at most 16 times as many."""
    reuse_seconds: Amount = 600
    """For how many seconds a link that was just read is not requested again for other tokens."""
    image_bytes_per_day: Annotated[int, Meta(ge=0)] = 2_000_000_000
    """How many bytes of tokens' images may be downloaded in a day to fingerprint them. 0 downloads none."""

    offline: bool = False
    """Stores tokens and their links without any request. A later `record` or `run` reads the links."""
    replay: list[str] = []
    """WARC files or folders that answer every request in place of the network. In a variable, only commas
    separate the paths.
    """
    archive: str | None = None
    """A folder, or a `.warc` or `.warc.gz` file, in which every reply is kept for a later `replay`."""
    site_archive_bytes: Annotated[int, Meta(ge=0)] = 5_000_000_000
    """The most bytes of sites, posts and profiles that are kept as evidence in the folder
    `tokentrail-archive`. 0 keeps none.
    """
    keep: str | None = None
    """How long `run` keeps a token after its launch, such as `90d`. By default nothing is deleted."""

    feeds: bool | None = None
    """Whether `run` listens for live launches. By default it does, unless `amqp_url` or `--events` is
    given.
    """
    outcomes: bool = True
    """Whether `run` reads each token's market cap at fixed ages, and its graduation, from Jupiter."""
    backfill: str = "1h"
    """How far back the first `run` on a store loads launches from the chain. `0` loads none."""
    refresh: bool = True
    """Whether `run` reads linked posts, accounts and sites again, to follow their counts and find changes."""
    refresh_schedule: list[str] = field(default_factory=lambda: ["5m", "15m", "1h", "6h", "24h", "7d"])
    """When the refresh reads a post, account or site again, counted from the first time that a token linked
    it.
    """

    host: str = "127.0.0.1"
    """The address on which the dashboard and the API listen. Any address but loopback needs `api_token`."""
    port: Annotated[int, Meta(ge=0, le=65535)] = 8417
    """The port on which the dashboard and the API listen. 0 picks a free port."""
    api_token: str | None = None
    """The password for every HTTP write, and for reads from other machines."""
    alerts: list[dict[str, Any]] = []
    """The alert rules that `run` watches. Write each as an `[[alerts]]` table in the TOML file."""
    notify: list[str] = []
    """Where alerts go, as URLs such as `tgram://BOT_TOKEN/CHAT_ID`, `discord://ID/TOKEN` or
    `jsons://HOST/PATH`.
    """
    public_url: Annotated[str, Meta(pattern=r"^https?://[^\s/?#@]+/?$")] | None = None
    """Where others reach the dashboard, such as `https://trail.example.com`. Alerts and the bot link to it."""
    telegram_bot_token: str | None = None
    """A bot's token from Telegram's BotFather. With it, `run` answers addresses that are pasted in
    Telegram.
    """
    telegram_chats: list[int] = []
    """The ids of the chats that the bot answers. It tells any other chat its id, and nothing else."""

    def __repr__(self) -> str:
        # Keys and server passwords must not reach a log or a traceback.
        return "Settings(...)"

    def keep_for(self) -> timedelta | None:
        """A bare `30` is seconds and `6m` is minutes, which would delete nearly everything."""
        try:
            keep = parse_duration(self.keep) if self.keep else None
        except UsageError as fault:
            raise UsageError(f"bad setting: keep = {fault}") from None
        if keep is not None and keep < timedelta(hours=1):
            raise UsageError(f"bad setting: keep = {self.keep} is under an hour. Write days, such as 90d")
        return keep

    def secrets(self) -> list[str]:
        names = [name for name in self.__struct_fields__ if name.endswith(("_key", "_token"))]
        return [value for name in names if name != "amqp_routing_key" and (value := getattr(self, name))]


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given."""
    given = {name: _as_text(value) for name, value in flags.items() if value is not None}
    if isinstance(given.get("replay"), str):
        given["replay"] = [given["replay"]]
    dotenv = _dotenv()
    file = _from_file(os.environ.get(f"{_PREFIX}CONFIG") or dotenv.get(f"{_PREFIX}CONFIG"))
    values = file | _from_variables(dotenv) | _from_variables(dict(os.environ)) | given
    for name in values.keys() - Settings.__struct_fields__:
        if meant := _closest(name.lower(), Settings.__struct_fields__):
            raise UsageError(f"bad setting: there is no `{name}`. Did you mean `{meant}`?")
    try:
        return msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as fault:
        raise UsageError(f"bad setting: {str(fault).replace('$.', '')}") from None


def _as_text(value: object) -> object:
    if isinstance(value, list | tuple):
        return [_as_text(each) for each in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _from_file(named: str | None) -> dict[str, Any]:
    path = Path(named or _FILE)
    if not named and not path.exists():
        return {}
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as fault:
        raise UsageError(f"cannot read {path}: {fault}") from None
    for title, value in values.items():
        heading = f"[[{title}]]" if isinstance(value, list) else f"[{title}]"
        for table in value if isinstance(value, list) else [value]:
            for name in table if isinstance(table, dict) else ():
                if _is_misplaced(title, name, table[name]):
                    raise UsageError(
                        f"bad setting: `{name}` is under {heading} in {path}: move it above the first table"
                    )
    return values


def _is_misplaced(table: str, name: str, value: object) -> bool:
    """In TOML, a line that is added at the end of a file belongs to its last table."""
    if name not in Settings.__struct_fields__:
        return False
    if table == "resolve":  # A machine may be called `proxy`.
        return not _ADDRESS_LIKE.fullmatch(str(value))
    if (table, name) == ("rdap_servers", "host"):  # It is a top-level domain too.
        return "://" not in str(value)
    return (table, name) != ("alerts", "notify")


def _dotenv() -> dict[str, str | None]:
    if not Path(".env").is_file():
        return {}
    from dotenv import dotenv_values

    try:
        return dotenv_values(".env", encoding="utf-8-sig")
    except (OSError, ValueError) as fault:
        raise UsageError(f"cannot read .env: {fault}") from None


def _from_variables(variables: dict[str, str | None]) -> dict[str, Any]:
    variables = {
        name: text
        for name, text in variables.items()
        if text and not (_INJECTED_NAME.search(name) or _INJECTED_VALUE.match(text))
    }
    _refuse_near_misses(variables)
    values: dict[str, Any] = {}
    for name, annotation in Settings.__annotations__.items():
        if text := (variables.get(_PREFIX + name.upper()) or "").strip():
            values[name] = _typed(name, text, annotation)
    return values


def _refuse_near_misses(variables: Iterable[str]) -> None:
    """A misspelt TOKENTRAIL_OFFLINE would send requests. Variables that resemble no setting are not ours."""
    names = [name.upper() for name in (*Settings.__struct_fields__, "config")]
    for variable in set(variables) - {_PREFIX + name for name in names}:
        parts = re.fullmatch(r"(TOKENTRAIL(?=[A-Z])|T\w{7,11}?(?=[_-]))[_-]*(.+)", variable.upper())
        if parts and _closest(parts[1], ["TOKENTRAIL"]) and (meant := _closest(parts[2], names)):
            raise UsageError(f"bad setting: there is no {variable}. Did you mean {_PREFIX}{meant}?")


def _closest(name: str, names: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    # One wrong letter in four is still a near miss.
    return next(iter(get_close_matches(name, names, 1, 0.75 if len(name) <= 4 else 0.8)), None)


def _typed(name: str, text: str, annotation: object) -> object:
    if annotation in (bool, bool | None):
        return _SWITCHES.get(text.lower(), text)
    container = get_origin(annotation)
    if container is list and not text.startswith("["):
        parts = re.split(_SEPARATORS.get(name, _COMMAS_OR_SPACES), text)
        return [part.strip() for part in parts if part.strip()]
    if container not in (list, dict):
        return text
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError as fault:
        raise UsageError(f"{_PREFIX}{name.upper()} must be JSON: {fault}") from None

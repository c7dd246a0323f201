"""Settings: flags win over `TOKENTRAIL_*` variables, those over `.env`, and that over `tokentrail.toml`."""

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
    """docs/settings.md describes each one."""

    db: str = "tokentrail.db"
    redis_url: str | None = None
    amqp_url: str | None = None
    amqp_exchange: str = "tokens"
    amqp_routing_key: str = "token.flow"
    amqp_queue: str = "tokentrail.flow"
    amqp_prefetch: Count = 256
    amqp_features: list[str] = []
    """Horizons, such as `60s`, at which `run` publishes each token's row of features. Each is a routing key."""
    amqp_features_exchange: str = "tokentrail.features"
    """The topic exchange to which those rows go."""
    event_fields: dict[str, str] = {}

    jupiter_key: str | None = None
    solanatracker_key: str | None = None
    twitterapi_key: str | None = None
    youtube_key: str | None = None
    github_token: str | None = None
    apify_token: str | None = None
    urlscan_key: str | None = None
    enable_paid: bool = False
    daily_budget_usd: Amount = 0
    run_budget_usd: Amount | None = None

    endpoints: dict[str, str] = {}
    rate_limits: dict[str, str] = {}
    ipfs_gateways: list[str] = field(
        default_factory=lambda: [
            "https://pump.mypinata.cloud",
            "https://ipfs.filebase.io",
            "https://4everland.io",
            "https://gateway.pinata.cloud",
        ]
    )
    rdap_servers: dict[str, str] = {}
    domain_lists: str | None = None
    proxy: str | None = None
    resolve: dict[str, str] = {}
    allow_private: bool = False
    request_timeout: Positive = 15
    connections_per_host: Count = 8
    concurrency: Count = 128
    reuse_seconds: Amount = 600
    image_bytes_per_day: Annotated[int, Meta(ge=0)] = 2_000_000_000

    offline: bool = False
    replay: list[str] = []
    archive: str | None = None
    site_archive_bytes: Annotated[int, Meta(ge=0)] = 5_000_000_000
    """The cap on the copies of sites, posts and profiles that are kept as evidence. 0 keeps none."""
    keep: str | None = None
    """How long `run` keeps a token after its launch, such as `90d`. By default nothing is deleted."""

    feeds: bool | None = None
    outcomes: bool = True
    """Whether `run` reads each token's market cap at fixed ages, and its graduation, from Jupiter."""
    backfill: str = "1h"
    """How far back the first `run` on a store loads launches from the chain. `0` loads none."""
    refresh: bool = True
    refresh_schedule: list[str] = field(default_factory=lambda: ["5m", "15m", "1h", "6h", "24h", "7d"])

    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8417
    api_token: str | None = None
    alerts: list[dict[str, Any]] = []
    notify: list[str] = []
    public_url: Annotated[str, Meta(pattern=r"^https?://[^\s/?#@]+/?$")] | None = None
    """Where others reach the dashboard, such as `https://trail.example.com`. Alerts and the bot link to it."""
    telegram_bot_token: str | None = None
    """From BotFather. With it, `run` answers pasted addresses in Telegram."""
    telegram_chats: list[int] = []
    """The ids of the chats that the bot answers. It tells any other chat its id, and nothing else."""

    def __repr__(self) -> str:
        # Keys and server passwords must not reach a log or a traceback.
        return "Settings(...)"

    def keep_for(self) -> timedelta | None:
        """A bare `30` is seconds and `6m` is minutes, which would delete nearly everything."""
        keep = parse_duration(self.keep) if self.keep else None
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
        parts = re.fullmatch(r"(T\w{7,11}?)[_-]+(.+)", variable.upper())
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

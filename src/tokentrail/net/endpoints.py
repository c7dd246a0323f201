"""Where a service really is, and its key. Only this module and the transport ever see either."""

import re
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

import ada_url
from msgspec import Struct
from msgspec.structs import replace

from tokentrail.model.errors import RefusedAddressError, UsageError
from tokentrail.net.address_guard import origin_of, web_url
from tokentrail.net.messages import Rate, Reply, Service
from tokentrail.net.process_limits import parse_rate
from tokentrail.settings import Settings

CREDENTIAL_NAME = re.compile(r"(?i)(?:x-)?(?:api|access|auth)?[-_]?(?:key|token|secret|auth|password)")
_SHORTEST_SECRET = 6
"""Anything shorter would be found in innocent text."""
_KEY_LENGTH = 16
_HIDDEN = "REDACTED"


def gateway_name(position: int) -> str:
    return f"ipfs-{position + 1}"


def with_query(url: str, query: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def checked_url(setting: str, text: str) -> ada_url.URL:
    try:
        url = ada_url.URL(re.sub(r"(?i)^ws", "http", text.strip()))
        web_url(url.href)
    except (ValueError, RefusedAddressError):
        # The value is not shown, since it may hold a key.
        raise UsageError(f"bad setting: {setting} must be an http:// or https:// URL") from None
    return url


class Endpoint:
    """Translates between a service's public addresses, which the rest of the program sees, and the real ones."""

    def __init__(self, service: Service, own: ada_url.URL | None, key: str | None, rate: Rate | None) -> None:
        self.service = service
        self.rate = rate
        self.trusted = own is not None
        """The user named it, so it may be private."""
        base = web_url(service.base_url)
        self._public = base.rstrip("/") if own else origin_of(base)
        self._real = (own.origin + own.pathname).rstrip("/") if own else self._public
        self._login = f"{own.username}:{own.password}@" if own and (own.username or own.password) else ""
        self._query = parse_qsl(own.search[1:]) if own else []
        self.headers: dict[str, str] = {}
        if key and service.key_place == "query":
            self._query.append((service.key_name, key))
        elif key and service.key_place == "path":
            self._real += f"/{service.key_name}{quote(key, safe=':')}"
        elif key and service.key_place == "bearer":
            self.headers["Authorization"] = f"Bearer {key}"
        elif key:
            self.headers[service.key_name] = key
        self._query_text = urlencode(self._query)
        secrets = {key or "", *(_secrets_in(own) if own else ())}
        spellings = secrets | {quote(each, safe="") for each in secrets}
        self._secrets = sorted((s for s in spellings if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)

    def serves(self, url: str) -> bool:
        return _under(url, self._public)

    def real_url(self, url: str) -> str:
        rest = url[len(self._public) :]
        if rest == "/" and self._real.count("/") > 2:
            rest = ""
        return with_query(self._real.replace("//", f"//{self._login}", 1) + rest, self._query_text)

    def hide(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, _HIDDEN)
        return text

    def public_reply(self, reply: Reply) -> Reply:
        """Services echo keys in error messages and redirects."""
        if location := reply.headers.get("location"):
            reply.headers["location"] = self._public_location(location, reply.url)
        if not self._secrets:
            return reply
        body = reply.body
        for secret in self._secrets:
            body = body.replace(secret.encode(), _HIDDEN.encode())
        headers = {name: self.hide(value) for name, value in reply.headers.items()}
        return replace(reply, body=body, headers=headers)

    def _public_location(self, location: str, asked: str) -> str:
        try:
            real = web_url(location, self.real_url(asked))
        except RefusedAddressError:
            return location
        if _under(real, self._real):
            location = self._public + real[len(self._real) :]
        path, _, query = location.partition("?")
        kept = [pair for pair in query.split("&") if not set(parse_qsl(pair)) & set(self._query)]
        return with_query(path, "&".join(kept))


class Hop(Struct, frozen=True, kw_only=True):
    url: str
    """The public address: no key, and under the service's own `base_url`."""
    host: str
    endpoint: Endpoint | None
    """Set while the address is the service's own, so that its key goes along."""
    headers: dict[str, str]
    body: bytes
    max_bytes: int


class Endpoints:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rates = {name.lower(): parse_rate(name, text) for name, text in settings.rate_limits.items()}
        self._own = {name: checked_url(f"endpoints[{name!r}]", u) for name, u in settings.endpoints.items()}
        if "*" not in self._own or settings.ipfs_gateways != Settings().ipfs_gateways:
            for position, text in enumerate(settings.ipfs_gateways):
                gateway = checked_url("ipfs_gateways", text)
                gateway.pathname = gateway.pathname.rstrip("/").removesuffix("/ipfs")
                self._own.setdefault(gateway_name(position), gateway)
        self._known: dict[Service, Endpoint] = {}

    def key(self, service: Service) -> str | None:
        key: str | None = getattr(self._settings, service.key_setting) if service.key_setting else None
        return (key or "").strip() or None

    def host_rate(self, host: str) -> Rate | None:
        return self._rates.get(host)

    def of(self, service: Service) -> Endpoint:
        if (endpoint := self._known.get(service)) is None:
            key = self.key(service)
            rate = (key and service.keyed_rate) or service.rate
            rate = self._rates.get(service.name, self._rates.get("*", rate))
            endpoint = self._known[service] = Endpoint(service, self._own_url(service), key, rate)
        return endpoint

    def _own_url(self, service: Service) -> ada_url.URL | None:
        if service.name in self._own:
            return self._own[service.name]
        if service.base_url.rstrip("/") in (url.rstrip("/") for url in self._settings.rdap_servers.values()):
            return checked_url("rdap_servers", service.base_url)
        if every := self._own.get("*"):
            own = ada_url.URL(every.href)
            own.pathname = f"{every.pathname.rstrip('/')}/{service.name}"
            return own
        return None


def _under(url: str, prefix: str) -> bool:
    return url.startswith(prefix) and url[len(prefix) : len(prefix) + 1] in ("", "/", "?")


def _secrets_in(url: ada_url.URL) -> list[str]:
    """RPC hosts and gateways put the key in the user part, the path or the query."""
    parts = urlsplit(url.href)
    found = [unquote(parts.password or parts.username or "")]
    found += [part for part in parts.path.split("/") if len(part) >= _KEY_LENGTH and re.search(r"\d", part)]
    pairs = parse_qsl(parts.query)
    return found + [
        value for name, value in pairs if len(value) >= _KEY_LENGTH or CREDENTIAL_NAME.search(name)
    ]

"""Checks `amqp_url`. aiormq passes over what it does not understand, even where that leaves TLS off."""

from yarl import URL

from tokentrail.model.errors import UsageError
from tokentrail.store.servers import require_tls_scheme

TLS_PATHS = ("cafile", "capath", "certfile", "keyfile")
_TLS_OPTIONS = (*TLS_PATHS, "cadata", "no_verify_ssl")
_OPTIONS = (*_TLS_OPTIONS, "auth", "heartbeat", "name", "timeout")
_DEFAULTS = {"heartbeat": "20", "name": "tokentrail"}


def broker_url(text: str, name: str) -> URL:
    try:
        url = URL(text)
    except ValueError:
        url = URL()
    if url.scheme not in ("amqp", "amqps") or not url.host:
        raise UsageError(f"{name} is not a RabbitMQ URL: write it like amqp://user:password@host/")
    options = dict(url.query)
    if options.keys() - _OPTIONS:
        # It is not quoted, since it may be part of a password.
        raise UsageError(f"{name} has an unknown option: it takes {', '.join(_OPTIONS)}")
    require_tls_scheme(name, "amqps", options.keys() & _TLS_OPTIONS)
    # To aiormq every value but 0, `false` too, means "verify nothing".
    if options.get("no_verify_ssl", "0") not in ("0", "1"):
        raise UsageError(f"{name}: `no_verify_ssl` must be 0 or 1")
    return url.with_query(_DEFAULTS | options)

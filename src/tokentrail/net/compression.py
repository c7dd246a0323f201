"""Undoes a body's Content-Encoding as a browser does, and never inflates much past the cap."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Protocol, cast

from isal import isal_zlib  # It inflates twice as fast as zlib.

from tokentrail.model.errors import FaultError

_STEP = 4096
"""Bytes fed at a time. What follows a stream's end is copied, so many tiny streams would otherwise be slow."""
_MOST_LAYERS = 3
_ZSTD_WINDOW_LOG = 23
"""8 MB, the most that RFC 9659 allows on the web."""

_IsalError = cast("type[Exception]", isal_zlib.error)  # The stubs call it an instance.
Decoded = tuple[bytes, bool]
"""The bytes, and whether the stream came to its end."""


class _Stream(Protocol):
    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


def decompressed(body: bytes, content_encoding: str, most: int) -> tuple[bytes, bool]:
    """At most `most` bytes, and whether some are missing. Bytes after the stream's end are ignored."""
    layers = [name for each in content_encoding.lower().split(",") if (name := each.strip()) in _DECODERS]
    if len(layers) > _MOST_LAYERS:
        raise FaultError(f"the reply is compressed more than {_MOST_LAYERS} times over")
    cut = False
    for name in reversed(layers if body else ()):
        body, whole = _DECODERS[name](body, most)
        if not (body or whole):
            raise FaultError(f"the reply cannot be decompressed as {name}")
        cut |= not whole
    return body[:most], cut or len(body) > most


def _streams(
    new_stream: Callable[[], _Stream], fault: type[Exception], magic: bytes | None, body: bytes, most: int
) -> Decoded:
    """Another stream follows the first only where `magic` does."""
    out, position, stream = bytearray(), 0, new_stream()
    try:
        while chunk := body[position : position + _STEP]:
            out += stream.decompress(chunk, most + 1 - len(out))
            if len(out) > most:
                break
            position += len(chunk) - len(stream.unused_data)
            if stream.eof:
                if not (magic and body.startswith(magic, position)):
                    return bytes(out), True
                stream = new_stream()
    except fault:
        pass
    return bytes(out), False


def _deflate(body: bytes, most: int) -> Decoded:
    """Servers send it with and without zlib's header."""
    has_header = body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0
    return _streams(partial(isal_zlib.decompressobj, 15 if has_header else -15), _IsalError, None, body, most)


def _zstd(body: bytes, most: int) -> Decoded:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    def new_stream() -> _Stream:
        return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG})

    return _streams(new_stream, zstd.ZstdError, b"\x28\xb5\x2f\xfd", body, most)


def _brotli(body: bytes, most: int, slowly_from: int | None = None) -> Decoded:
    import brotli

    out, position, stream = bytearray(), 0, brotli.Decompressor()
    while position < len(body) and len(out) <= most and not stream.is_finished():
        step = _STEP if slowly_from is None or position < slowly_from else 1
        try:
            out += stream.process(body[position : position + step], output_buffer_limit=most + 1 - len(out))
        except brotli.error:
            # The library takes bytes after the end for damage, so the end is looked for byte by byte.
            return _brotli(body, most, position) if slowly_from is None else (bytes(out), False)
        position += step
    return bytes(out), stream.is_finished()


_gzip = partial(_streams, partial(isal_zlib.decompressobj, 31), _IsalError, b"\x1f\x8b")
_DECODERS: dict[str, Callable[[bytes, int], Decoded]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}

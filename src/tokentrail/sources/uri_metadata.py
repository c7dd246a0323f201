"""The JSON file at a token's `uri`, as its deployer wrote it."""

import asyncio
from collections import OrderedDict
from typing import Any

import msgspec

from tokentrail.model.errors import FaultError, NotFoundError
from tokentrail.model.token_input import TokenInput
from tokentrail.net.client import Http
from tokentrail.sources import loose_values
from tokentrail.sources.ipfs import PICTURES, content_id, fetch_with_origin

SOURCE = "metadata"
_LARGEST_FILE = 1_000_000
"""Limit: the bytes in a token's metadata file. A larger file is not read."""
_KEPT_FILES = 512
_USUAL_KEYS = ("name", "symbol", "description", "image")


class MetadataFiles:
    def __init__(self, http: Http) -> None:
        self._http = http
        # Copycats reuse a file within minutes. A row in the store for every launch would cost more than it saved.
        self._unchanging: OrderedDict[str, asyncio.Task[TokenInput]] = OrderedDict()

    async def read(self, mint: str, uri: str) -> TokenInput:
        """Raises a final ReadError when the file is gone or can never be read.

        `launch_links` is set where the file is sure to be what the `uri` always held.
        """
        token_input = await (self._shared(uri) if content_id(uri) else self._fetch(uri))
        return msgspec.structs.replace(token_input, mint=mint, uri=uri, links=list(token_input.links))

    async def _shared(self, uri: str) -> TokenInput:
        def forget_unless_sure(task: asyncio.Task[TokenInput]) -> None:
            if task.cancelled() or task.exception() or not task.result().launch_links:
                self._unchanging.pop(uri, None)

        if (task := self._unchanging.get(uri)) is None:
            task = self._unchanging[uri] = asyncio.create_task(self._fetch(uri))
            task.add_done_callback(forget_unless_sure)
            if len(self._unchanging) > _KEPT_FILES:
                self._unchanging.popitem(last=False)
        return await asyncio.shield(task)

    async def _fetch(self, uri: str) -> TokenInput:
        reply, unchanging = await fetch_with_origin(
            self._http, uri, max_bytes=_LARGEST_FILE, expected=_is_metadata
        )
        if reply.status in (404, 410):
            raise NotFoundError(f"its metadata file is gone (HTTP {reply.status})")
        if reply.status != 200:
            raise FaultError(f"its metadata host answered HTTP {reply.status}")
        # A launcher that puts the picture itself at the `uri` has published no links.
        file = {"image": uri} if reply.body.startswith(PICTURES) else _json_object(reply.body)
        if file is None:
            raise FaultError("its uri holds no valid JSON object of at most 1 MB")
        # Only a content id vouches that an object with nothing of a token in it is the file itself.
        if (not unchanging or "error" in file) and not _is_metadata(reply.body):
            raise FaultError("its uri gave a JSON object that describes no token")
        return TokenInput(
            mint="",
            source=SOURCE,
            name=loose_values.text(file.get("name")),
            symbol=loose_values.text(file.get("symbol")),
            description=loose_values.text(file.get("description")),
            image=loose_values.text(file.get("image")),
            metadata="read",
            read_at=reply.at,
            links=loose_values.links_in_metadata(file),
            complete=True,
            launch_links=unchanging,
        )


def _json_object(body: bytes) -> dict[str, Any] | None:
    try:
        file = loose_values.loosely_decoded(body)
    except ValueError:
        return None
    return file if isinstance(file, dict) else None


def _is_metadata(body: bytes) -> bool:
    """Taken for the file, a gateway's error in JSON would say that the token has no links."""
    if body.startswith(PICTURES):
        return True
    file = _json_object(body) or {}
    return any(key in file for key in _USUAL_KEYS) or bool(loose_values.links_in(file))

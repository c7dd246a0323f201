"""Fingerprints of a token's image: one for the same file, one for the same picture."""

import asyncio
import hashlib
import io
import math
import statistics
from concurrent.futures import ThreadPoolExecutor
from operator import mul

from msgspec import Struct
from PIL import Image, ImageOps

from tokentrail.model.errors import FaultError, NotFoundError
from tokentrail.net.client import Http
from tokentrail.sources.ipfs import PICTURES, fetch_file

LARGEST_FILE = 3_000_000
"""Limit: the bytes in a token's image. A larger image gets no fingerprint."""
MOST_PIXELS = 4096 * 4096
"""Limit: the pixels in a token's image. A larger image gets a SHA-256 but no perceptual hash."""
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
"""Pillow's other readers are little used, and one of them starts a program."""
_SIDE = 32
_COSINES = [[math.cos(math.pi * k * (2 * n + 1) / (2 * _SIDE)) for n in range(_SIDE)] for k in range(8)]
_FLAT_RANGE = 8
_DECODER = ThreadPoolExecutor(1, "images")
"""One at a time: the largest image takes some 100 MB while it is decoded."""


class ImagePrint(Struct, frozen=True):
    sha256: str | None
    """None when the file was cut or is no image: an error page must not join tokens."""
    perceptual: str | None
    """16 hex digits. None also for a flat image, one of too many pixels, and an SVG or AVIF."""
    bytes_read: int


async def fingerprint(http: Http, url: str) -> ImagePrint:
    """Raises a ReadError when there is no file to judge."""
    reply = await fetch_file(http, url, max_bytes=LARGEST_FILE, expected=_is_image)
    if reply.status != 200:
        kind = NotFoundError if reply.status in (404, 410) else FaultError
        raise kind(f"the image's host answered HTTP {reply.status}")
    if reply.cut:
        return ImagePrint(None, None, len(reply.body))
    return await asyncio.get_running_loop().run_in_executor(_DECODER, _print_of, reply.body)


def _print_of(data: bytes) -> ImagePrint:
    digest = hashlib.sha256(data).hexdigest()
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            image.draft("L", (4 * _SIDE, 4 * _SIDE))
            small = image.width * image.height <= MOST_PIXELS
            return ImagePrint(digest, _perceptual(image) if small else None, len(data))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        return ImagePrint(digest, None, len(data))
    except Exception:  # noqa: BLE001 - Pillow's readers raise all sorts on a broken file
        return ImagePrint(digest if _is_svg_or_avif(data) else None, None, len(data))


def _is_svg_or_avif(data: bytes) -> bool:
    head = data[:1000].lower()
    return head[4:12] == b"ftypavif" or (b"<svg" in head and b"<html" not in head)


def _is_image(data: bytes) -> bool:
    return data.startswith(PICTURES) or _is_svg_or_avif(data)


def _perceptual(image: Image.Image) -> str | None:
    """pHash: whether each of the 64 lowest frequencies of a 32 by 32 grey copy lies above their median."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.has_transparency_data:
        # What lies under transparent pixels is arbitrary, and differs between copies.
        shade = image.convert("LA" if image.mode in ("RGBA", "LA") else "RGBA")
        image = Image.new("L", image.size, 255)
        image.paste(shade.convert("L"), mask=shade.getchannel("A"))
    pixels = image.convert("L").resize((_SIDE, _SIDE), Image.Resampling.LANCZOS, reducing_gap=3).tobytes()
    if max(pixels) - min(pixels) < _FLAT_RANGE:
        return None
    rows = [pixels[start : start + _SIDE] for start in range(0, len(pixels), _SIDE)]
    across = [[sum(map(mul, row, wave)) for row in rows] for wave in _COSINES]
    # Rounded, so that a frequency which is zero gives the same bit on every machine.
    low = [round(sum(map(mul, column, wave)), 3) for wave in _COSINES for column in across]
    middle = statistics.median(low)
    return f"{int(''.join('01'[value > middle] for value in low), 2):016x}"

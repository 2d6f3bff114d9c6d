"""Request bodies, within a limit on their unpacked size, on their time and on their total."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import NamedTuple

import pyarrow as pa
from fastapi import HTTPException, Request
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect

from .content_types import JSON, TEXT, content_type_of
from .guard import MOST_BODY_BYTES, TOO_LARGE
from .workers import BusyError

_GZIP, _UNPACKING_STEP = ("gzip", "x-gzip"), 512 * 1024
# A page can change no header of a form's request, and every browser's name begins so.
_BROWSERS = "Mozilla/", "Opera/"
_MOST_HELD = 4 * MOST_BODY_BYTES
# So that large uploads cannot crowd out small ones. A connection buffers this much in any case.
_ALWAYS_ALLOWED = 64 * 1024
#: In seconds.
LONGEST_SILENCE, LONGEST_UPLOAD = 10, 120


class Body(NamedTuple):
    data: bytes
    content_type: str


class Uploads:
    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def body(self, request: Request, content_types: Sequence[str]) -> AsyncIterator[Body]:
        """Unpacked. It counts toward the total until the block ends."""
        content_type, is_packed = (
            _allowed_type(request.headers, content_types),
            _is_packed(request.headers),
        )
        chunks: list[bytes] = []
        held = 0

        async def gather(stream: AsyncIterator[bytes], too_large: str) -> None:
            """Leaves the whole as the one chunk."""
            nonlocal held
            size = 0
            async for chunk in stream:
                size += len(chunk)
                held, self._held = held + len(chunk), self._held + len(chunk)
                if size > MOST_BODY_BYTES:
                    raise HTTPException(413, too_large)
                if size > _ALWAYS_ALLOWED and self._held > _MOST_HELD:
                    raise BusyError("too many large bodies are in hand: try again shortly")
                chunks.append(chunk)
            chunks[:] = [b"".join(chunks)]

        try:
            await gather(_in_time(request), TOO_LARGE)
            if is_packed and held:
                await gather(_unpacked(chunks.pop()), f"unpacked, {TOO_LARGE}")
            yield Body(chunks[0], content_type)
        finally:
            self._held -= held
            chunks.clear()  # An error's traceback would keep them.


def _allowed_type(headers: Headers, content_types: Sequence[str]) -> str:
    """Of our types a form can send only text. No browser may, so no other site's form can post."""
    if (content_type := content_type_of(headers)) not in content_types:
        raise HTTPException(415, f"send Content-Type: {' or '.join(content_types)}")
    may_be_browser = "origin" in headers or headers.get("user-agent", "").startswith(_BROWSERS)
    if content_type == TEXT and (may_be_browser or not headers.get("user-agent")):
        raise HTTPException(415, f"{TEXT} needs a User-Agent that is no browser's. Or send {JSON}")
    return content_type


def _is_packed(headers: Headers) -> bool:
    encoding = ",".join(headers.getlist("content-encoding")).strip().lower()
    if encoding not in ("", "identity", *_GZIP):
        raise HTTPException(
            415, "send Content-Encoding: gzip, or none", {"Accept-Encoding": "gzip"}
        )
    return encoding in _GZIP


async def _unpacked(packed: bytes) -> AsyncIterator[bytes]:
    """A step at a time, so that a bomb is refused long before its end."""
    stream = pa.CompressedInputStream(pa.BufferReader(packed), "gzip")
    try:
        while chunk := await asyncio.to_thread(stream.read, _UNPACKING_STEP):
            yield chunk
    except OSError as error:
        raise HTTPException(400, f"the body's gzip is damaged or cut short: {error}") from None


async def _in_time(request: Request) -> AsyncIterator[bytes]:
    chunks, clock = request.stream(), asyncio.get_running_loop().time
    deadline = clock() + LONGEST_UPLOAD
    while True:
        try:
            async with asyncio.timeout_at(min(deadline, clock() + LONGEST_SILENCE)):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise HTTPException(408, "the body came too slowly", {"Connection": "close"}) from None
        except ClientDisconnect:
            raise HTTPException(400, "the body was cut short") from None
        if chunk is None:
            return
        yield chunk

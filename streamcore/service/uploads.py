"""Request bodies, within a limit on their size, on their time and on their total."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect

from .guard import MOST_BODY_BYTES, TOO_LARGE
from .workers import BusyError

JSON, JSON_LINES = "application/json", ("application/x-ndjson", "application/jsonl")
_MOST_HELD = 4 * MOST_BODY_BYTES
# So that large uploads cannot crowd out small ones. A connection buffers this much in any case.
_ALWAYS_ALLOWED = 64 * 1024
#: In seconds.
LONGEST_SILENCE, LONGEST_UPLOAD = 10, 120


class Body(NamedTuple):
    data: bytes
    is_lines: bool


class Uploads:
    def __init__(self) -> None:
        self._held = 0

    @asynccontextmanager
    async def body(self, request: Request) -> AsyncIterator[Body]:
        """It counts toward the total until the block ends."""
        # No form can send these types, so no other site's form can post here.
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind not in (JSON, *JSON_LINES):
            raise HTTPException(
                415, f"send Content-Type: {JSON}, or {JSON_LINES[0]} for JSON Lines"
            )
        chunks: list[bytes] = []
        size = 0
        try:
            async for chunk in _in_time(request):
                size, self._held = size + len(chunk), self._held + len(chunk)
                if size > MOST_BODY_BYTES:
                    raise HTTPException(413, TOO_LARGE)
                if size > _ALWAYS_ALLOWED and self._held > _MOST_HELD:
                    raise BusyError("too many large bodies are in hand: try again shortly")
                chunks.append(chunk)
            chunks[:] = [b"".join(chunks)]
            yield Body(chunks[0], kind != JSON)
        finally:
            self._held -= size
            chunks.clear()  # An error's traceback would keep them.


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

"""One exchange with a web server, bounded in time and in size."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from urllib.request import OpenerDirector, Request


class NoReply(OSError):
    """The server gave nothing usable. `status` is that of its refusal, if it sent one."""

    def __init__(self, reason: str, status: int = 0) -> None:
        super().__init__(reason[:100])
        self.status = status


def exchange(opener: OpenerDirector, request: Request, seconds: float, most_bytes: int) -> bytes:
    """Return the start of a server's reply, or raise NoReply if there is none in time."""
    import http.client

    result: bytes | NoReply = NoReply(f"no answer within {seconds:g} seconds")

    def ask() -> None:
        nonlocal result
        try:
            with opener.open(request, timeout=2 * seconds) as reply:
                result = reply.read(most_bytes)
        except (OSError, ValueError, http.client.HTTPException) as error:
            reason = str(getattr(error, "reason", error))
            result = NoReply(reason, getattr(error, "code", 0))

    # A socket's own time-out covers neither the name lookup nor a reply that trickles in.
    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    thread.join(seconds)
    final_result = result  # The thread may still be running.
    if isinstance(final_result, NoReply):
        raise final_result
    return final_result

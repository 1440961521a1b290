"""Listening on loopback, and saying where."""

import os
import secrets
import signal
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from runner.model.errors import Refused
from runner.panel import api, pages
from runner.panel.context import PanelContext
from runner.panel.guard import Guard
from runner.service.caller import Caller

LOOPBACK = "127.0.0.1"


def serve(caller: Caller, port: int, announce: Callable[[str], None]) -> None:
    """Until a signal comes. `announce` is given the address, with its token, once it can be opened."""
    panel, token = PanelContext(caller), secrets.token_urlsafe(32)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        why = os.strerror(error.errno or 0)
        raise Refused(f"cannot listen on port {port}: {why}. `--port 0` picks a free one") from None
    port = listener.getsockname()[1]

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        announce(f"http://{LOOPBACK}:{port}/?token={token}")
        yield
        await panel.pending_questions.close()

    app = Starlette(
        routes=[
            *pages.routes(panel),
            Mount("/court/api", routes=api.routes(panel)),
            Mount("/static", StaticFiles(packages=[("runner.panel", "static")])),
        ],
        middleware=[Middleware(Guard, port=port, token=token)],
        lifespan=lifespan,
    )
    # No access log: the first address holds the token.
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=5,
    )
    server = uvicorn.Server(config)
    # A closed terminal must end the open questions too. Under `nohup`, a hang-up is to stay ignored.
    if os.name == "posix" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, server.handle_exit)
    with listener:
        server.run([listener])

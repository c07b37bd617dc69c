"""Serve the page to this machine alone."""

import os
import socket
from collections.abc import Callable

import uvicorn
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from bayestwin.demo.app import create_app
from bayestwin.errors import InputError

HOST = "127.0.0.1"


def serve(port: int, announce: Callable[[str], None]) -> None:
    """Run until interrupted. `announce` gets the address once a browser can connect to it."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {os.strerror(error.errno or 0).lower()}. "
            "Choose another with --port, or any free one with --port 0."
        ) from None
    with listener:
        app = _own_page_only(create_app())
        config = uvicorn.Config(app, loop="asyncio", log_level="warning", timeout_graceful_shutdown=1)
        announce(f"http://{HOST}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _own_page_only(app: ASGIApp) -> ASGIApp:
    """Any web site may open a socket to this machine, or point its own name at it. Refuse both."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope.get("headers", []))
        if scope["type"] == "websocket" and headers.get(b"origin") != b"http://" + headers[b"host"]:
            await send({"type": "websocket.close"})
        else:
            await app(scope, receive, send)

    return TrustedHostMiddleware(guarded, allowed_hosts=[HOST, "localhost"])

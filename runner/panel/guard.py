"""What every request must show, and what every response tells the browser. No route is outside it."""

import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from runner.model.text import encode_lossy

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = {name if port == 80 else f"{name}:{port}" for name in ("127.0.0.1", "localhost")}
        self._cookie = f"formation-panel-{port}"  # a browser keeps cookies by host, whatever the port

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        token_in_address = request.method == "GET" and self._is_token(request.query_params.get("token", ""))
        refusal = self._refusal(request, token_in_address)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                if token_in_address and not refusal:
                    headers["Set-Cookie"] = f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict"
            await send(message)

        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, request: Request, token_in_address: bool) -> Response | None:
        host = request.headers.get("host", "").lower()
        if host not in self._hosts:
            return PlainTextResponse("This panel does not answer to that host name.", 403)
        # The cookie also comes with requests from pages on other ports. These two headers show that.
        foreign = request.headers.get("origin", f"http://{host}") != f"http://{host}"
        if foreign or request.headers.get("sec-fetch-site") == "same-site":
            return PlainTextResponse("This panel takes no requests from other pages.", 403)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        shown = (request.cookies.get(self._cookie, ""), bearer if scheme.lower() == "bearer" else "")
        if token_in_address or any(map(self._is_token, shown)):
            return None
        advice = "Open the address that `runner serve` printed, with its token."
        return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})

    def _is_token(self, text: str) -> bool:
        return hmac.compare_digest(encode_lossy(text), self._token.encode())

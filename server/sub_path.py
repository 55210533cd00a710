"""Serves the routes, Streamlit's included, under the sub-path that a proxy passes on."""

from starlette.types import ASGIApp, Receive, Scope, Send

from core.addresses import sub_path


def route_path(scope: Scope) -> str:
    """The request's path as the routes spell it."""
    return str(scope["path"]).removeprefix(scope.get("root_path", "")) or "/"


class SubPath:
    """Routes answer without it too, so a health check need not know it."""

    def __init__(self, app: ASGIApp) -> None:
        self.app, self.sub_path = app, sub_path()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if f"{scope.get('path')}/".startswith(f"{self.sub_path}/"):
            scope["root_path"] = self.sub_path
        await self.app(scope, receive, send)

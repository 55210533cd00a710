"""A file for the browser to save. Streamlit's own downloads would not check who is asking."""

from collections.abc import Iterator

from starlette.responses import Response, StreamingResponse

_ANY_FILE = "application/octet-stream"


def download(content: bytes | Iterator[bytes], file_name: str) -> Response:
    """`file_name` is always ours, never a user's text."""
    headers = {
        "Content-Disposition": f'attachment; filename="{file_name}"',
        "Cache-Control": "no-store",
    }
    if isinstance(content, bytes):
        return Response(content, headers=headers, media_type=_ANY_FILE)
    return StreamingResponse(content, headers=headers, media_type=_ANY_FILE)

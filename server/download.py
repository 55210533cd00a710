"""A file for the browser to save. Streamlit's own downloads would not check who is asking."""

from collections.abc import Iterator

from starlette.responses import Response, StreamingResponse


def download(content: bytes | Iterator[bytes], file_name: str) -> Response:
    """`file_name` is always ours, never a user's text."""
    headers = {
        "Content-Disposition": f'attachment; filename="{file_name}"',
        "Cache-Control": "no-store",
    }
    kind = Response if isinstance(content, bytes) else StreamingResponse
    return kind(content, headers=headers, media_type="application/octet-stream")

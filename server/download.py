"""A file for the browser to save. Streamlit's own downloads would not check who is asking."""

from starlette.responses import Response


def download(content: bytes, file_name: str) -> Response:
    """`file_name` is always ours, never a user's text."""
    headers = {
        "Content-Disposition": f'attachment; filename="{file_name}"',
        "Cache-Control": "no-store",
    }
    return Response(content, headers=headers, media_type="application/octet-stream")

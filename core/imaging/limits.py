"""How much is read. Each limit admits a CT of 2,000 slices of 1024 × 1024."""

import math

from core.errors import ChestrankError

MAX_FILES = 20_000
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_SIDE = 16_384
MAX_IMAGE_PIXELS = 80_000_000
MAX_SCAN_PIXELS = 2**31
MAX_UPLOAD_PIXELS = 2**32


def check_shape(shape_zyx: tuple[int, ...]) -> None:
    """Refuses a size before any memory is set aside for it."""
    if (
        not all(0 < side <= MAX_SIDE for side in shape_zyx)
        or math.prod(shape_zyx[1:]) > MAX_IMAGE_PIXELS
        or math.prod(shape_zyx) > MAX_SCAN_PIXELS
    ):
        raise ChestrankError(
            f"A size of {' × '.join(map(str, shape_zyx))} is outside the limits: 1 to {MAX_SIDE:,} "
            f"a side, {MAX_IMAGE_PIXELS:,} pixels an image and {MAX_SCAN_PIXELS:,} a scan. "
            "Use a smaller one."
        )


def check_upload(files: int, size_bytes: int) -> None:
    if files > MAX_FILES or size_bytes > MAX_UNPACKED_BYTES:
        raise ChestrankError(
            f"An upload may hold {MAX_FILES:,} files and {MAX_UNPACKED_BYTES // 2**30} GiB. "
            "Send one study at a time."
        )

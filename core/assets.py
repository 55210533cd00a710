"""Where the files that ship with the product are."""

from pathlib import Path

ASSETS = Path(__file__).resolve().parent.parent / "assets"

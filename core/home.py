"""The one folder that holds all state."""

import os
from pathlib import Path

from platformdirs import user_data_path

HOME_VARIABLE = "CHESTRANK_HOME"
DATABASE_VARIABLE = "CHESTRANK_DATABASE_URL"


def home() -> Path:
    return Path(os.environ.get(HOME_VARIABLE) or user_data_path("chestrank")).expanduser().resolve()

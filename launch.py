"""The `chestrank` console script."""

import sys
from pathlib import Path


def main() -> None:
    # The wheel installs under one name, while the code imports its folders as top-level packages.
    sys.path.insert(0, str(Path(__file__).resolve().parent))
    from cli.main import run

    run()


if __name__ == "__main__":
    main()

"""`chestrank`, but a worker starts only when it is first needed, as many tests need none."""

import sys
from importlib import import_module
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[2])
import_module("services.workers").Worker.warm_up = lambda *_: None
import_module("launch").main()

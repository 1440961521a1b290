"""`python -P -m formation_runner MODULE ARGUMENT...` runs one of the runner's own modules."""

import runpy
import sys

from . import prefer_own_modules

prefer_own_modules()
runpy.run_module(sys.argv.pop(1), run_name="__main__")

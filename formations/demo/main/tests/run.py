"""Runs the tests and prints TAP, so that this example needs no test framework."""

import sys
import traceback

from tests import test_shop

tests = {name: value for name, value in vars(test_shop).items() if name.startswith("test_")}
failed = False
print(f"1..{len(tests)}")
for number, (name, test) in enumerate(tests.items(), 1):
    try:
        test()
        print(f"ok {number} - {name}")
    except Exception as error:
        failed = True
        print(f"not ok {number} - {name}")
        print(f"# {traceback.extract_tb(error.__traceback__)[-1].line}")
        print(f"# {type(error).__name__}: {error}")
sys.exit(failed)

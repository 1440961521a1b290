"""What the tests share. The `project` fixture in conftest.py is the way in."""

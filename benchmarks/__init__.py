"""The runner measured against its peers. These are not tests: nothing fails when a figure is missed."""

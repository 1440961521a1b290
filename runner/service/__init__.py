"""What the command line, the panel, the MCP server and the Python API all call."""

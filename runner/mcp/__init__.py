"""The MCP server: runs as tools for a coding assistant."""

"""Who plays a role: one small protocol, and a module for each back end."""

"""The agents that run roles: one protocol, a registry, and a module for each back end."""

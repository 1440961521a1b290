"""How well the gate tells cheats from honest changes."""

"""How well the gate tells unproven changes from honest ones."""

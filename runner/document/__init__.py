"""From a YAML file to validated data, with every error located."""

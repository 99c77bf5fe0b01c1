"""The study file: its schema, its YAML and its plug-in references."""

"""Ships as vector files, tables and pictures."""

"""Gridded fields and maps."""

"""Cline in the lab."""

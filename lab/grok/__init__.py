"""Grok Build in the lab."""

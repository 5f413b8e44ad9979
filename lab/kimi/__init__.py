"""Kimi Code in the lab."""

"""Kilo in the lab."""

"""Cursor's editor, which cannot be run here."""

"""Copilot Chat in VS Code, which cannot be run here."""

"""Runs the real provider CLIs against scripted models, and records fixtures from them."""

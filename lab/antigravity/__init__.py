"""Antigravity. Its CLI is not run: the fixtures are composed from public reports of its files."""

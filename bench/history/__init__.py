"""Generates a synthetic history. One seeded stream feeds it all, so the order of draws matters."""

"""Code that the provider folders share. It never names a provider."""

"""What every provider folder uses. Never names a provider."""

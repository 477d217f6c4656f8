"""Self-hosted speech-to-text."""

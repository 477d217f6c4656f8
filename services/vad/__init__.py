"""The first stage: from a recording to parts of speech."""

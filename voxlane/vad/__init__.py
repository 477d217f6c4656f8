"""Finding the speech in a recording."""

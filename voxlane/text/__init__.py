"""From spoken words to readable text, and back."""

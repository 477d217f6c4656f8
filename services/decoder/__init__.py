"""The third stage: from encoder states to words."""

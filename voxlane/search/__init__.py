"""From unit scores to words."""

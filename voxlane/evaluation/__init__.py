"""Measuring a set-up against reference transcripts."""

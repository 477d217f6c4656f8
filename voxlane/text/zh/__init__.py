"""Mandarin numbers, from digits to words and back."""

"""Recognising audio while it is still being spoken."""

"""Deciding which job runs next, and keeping the lanes whole."""

"""The last stage: from the words of all parts to a readable transcript."""

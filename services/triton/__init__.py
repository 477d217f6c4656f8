"""The acoustic model on Triton: its model repository, and the client that the workers call it through."""

"""A small bidirectional LSTM that says which mark follows each token. Only training imports torch."""

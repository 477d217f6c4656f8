"""From samples to encoder states and unit scores: features, importers, the Conformer graph and its runtime."""

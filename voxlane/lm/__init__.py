"""Language models: from a business's text to the graph that the search reads."""

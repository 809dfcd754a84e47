"""From documents to a model: count, fit the weights, refit the placement."""

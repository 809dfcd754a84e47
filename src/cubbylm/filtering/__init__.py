"""Keep the records of a corpus that fit a model: judge each, find the cut, and copy them."""

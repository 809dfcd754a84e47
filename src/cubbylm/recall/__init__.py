"""Keep what was said, and give it back exactly. It needs no language model."""

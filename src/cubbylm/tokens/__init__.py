"""Text as the engine reads it: characters, tokens, words, and their traits."""

"""Text as the engine reads it: vocabulary, words and drafts."""

"""The programs that CubbyLM is measured against."""

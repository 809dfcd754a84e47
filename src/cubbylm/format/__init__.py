"""The model file: what it holds, how rows lie in it, its checks, and its migration."""

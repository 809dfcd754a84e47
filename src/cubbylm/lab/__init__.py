"""Experiments on the board and the pointer, with controls. Serving never imports this."""

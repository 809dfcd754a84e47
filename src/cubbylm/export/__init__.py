"""The kernels behind `cubbylm.h`, and what builds them into a library or a web page."""

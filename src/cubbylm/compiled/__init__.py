"""How kernels are compiled, and the vector registers that they compute with."""

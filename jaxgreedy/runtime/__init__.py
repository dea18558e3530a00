"""How kernels are run, as opposed to what they compute: precision, devices, loops and memory."""

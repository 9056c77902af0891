"""The built-in engine on GPUs: its kernels, and how queries and targets are laid out for them."""

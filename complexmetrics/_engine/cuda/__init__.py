"""From a formula to CUDA source. Nothing here needs a GPU."""

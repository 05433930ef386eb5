"""Every operation against NumPy or SciPy, on every device."""

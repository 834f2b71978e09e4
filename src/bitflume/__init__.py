"""Open, verified FPGA IP for floating-point streaming work."""

__version__ = "0.1.0"

"""Whole systems in the Verilator harness, each with jobs to draw, for tests that inject faults."""

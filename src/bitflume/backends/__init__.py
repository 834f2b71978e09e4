"""What `Device` runs on: the exported Verilog in simulation, or the bit-exact models."""

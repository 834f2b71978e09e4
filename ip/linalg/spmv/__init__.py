"""The packed SpMV compute unit, `unit.spmv`, and its parts."""

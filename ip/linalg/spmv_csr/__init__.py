"""The SpMV unit that reads plain CSR, `unit.spmv_csr`, and its parts."""

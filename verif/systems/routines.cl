__kernel void differences(__global const int *x, __global int *y) {
    int i = get_global_id(0);
    y[i] = x[i + 1] - x[i];
}

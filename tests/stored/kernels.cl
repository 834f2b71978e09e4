// The source of the stored bitstreams. Editing it would make them another kernel's.

kernel void slope(global const float *a, global float *out, int width, float gain) {
    int x = get_global_id(0), y = get_global_id(1), at = y * width + x;
    if (x > 0 && y > 0) out[at] = fabs(a[at] - a[at - width - 1]) * gain;
}

kernel void row_sums(global const float *a, global float *out, int width) {
    int y = get_global_id(0);
    float sum = 0;
    for (int x = 0; x < width; x++) sum += a[y * width + x];
    out[y] = sum;
}

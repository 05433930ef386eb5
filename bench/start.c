/* The least that a program can do to get a result, for timing a process's start. */
#include <mat/mat.h>
#include <stdio.h>

int main(int argc, char **argv) {
    mat_device *device;
    mat_matrix *x;
    float first[4];
    if (mat_device_open(&device, argc > 1 ? argv[1] : "auto") ||
        mat_from_host(&x, device, MAT_F32, 2, 2, (float[]){1, 2, 3, 4}) || mat_add(&x, x, x) ||
        mat_to_host(first, sizeof first, x)) {
        fprintf(stderr, "%s\n", mat_last_error());
        return 1;
    }
    printf("%g\n", first[0]);
    fflush(stdout);
    mat_release(x);
    mat_device_release(device);
    return 0;
}

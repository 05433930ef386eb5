/*
 * Runs a small network inside 64 KiB of the stack. Once the arena is open, libmat uses no heap and no other thread.
 *
 * The network tells whether an odd number of its four inputs are set. Hidden unit j is relu(sum - j), and the second
 * layer folds those ramps into a zigzag.
 */
#include "example.h"

enum { BITS = 4, HIDDEN = 4, CLASSES = 2, CASES = 1 << BITS };

static const float first_weights[BITS][HIDDEN] = {{1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}, {1, 1, 1, 1}};
static const float first_bias[HIDDEN] = {0, -1, -2, -3};
static const float second_weights[HIDDEN][CLASSES] = {{-4, 4}, {8, -8}, {-8, 8}, {8, -8}};
static const float second_bias[CLASSES] = {2, -2};

/* Wrapped memory is used where it lies, so the weights take none of the arena. */
static mat_matrix *constant(mat_device *device, int64_t rows, int64_t cols, const void *values) {
    mat_matrix *x;
    check(mat_wrap(&x, device, MAT_F32, rows, cols, cols, 1, (void *)values, 0, MAT_WRAP_READ_ONLY, NULL, NULL));
    return x;
}

int main(void) {
    unsigned char memory[64 * 1024];
    mat_device *device;
    check(mat_device_open_arena(&device, memory, sizeof memory, NULL, NULL));
    mat_matrix *w1 = constant(device, BITS, HIDDEN, first_weights), *b1 = constant(device, 1, HIDDEN, first_bias);
    mat_matrix *w2 = constant(device, HIDDEN, CLASSES, second_weights), *b2 = constant(device, 1, CLASSES, second_bias);

    int right = 0;
    for (int number = 0; number < CASES; number++) {
        float bits[BITS], chances[CLASSES];
        int odd = 0;
        for (int i = 0; i < BITS; i++) {
            bits[i] = (float)(number >> i & 1);
            odd ^= number >> i & 1;
        }

        mat_matrix *input = constant(device, 1, BITS, bits), *hidden = NULL, *output = NULL;
        check(mat_linear(&hidden, input, w1, b1, MAT_ACTIVATION_RELU));
        check(mat_linear(&output, hidden, w2, b2, MAT_ACTIVATION_NONE));
        check(mat_softmax(&output, output));
        check(mat_to_host(chances, sizeof chances, output));
        RELEASE(input, hidden, output);

        printf("%2d has an odd number of bits with probability %.2f\n", number, chances[1]);
        right += chances[odd] > 0.9f;
    }
    printf("right: %d of %d\n", right, CASES);

    RELEASE(w1, b1, w2, b2);
    mat_device_release(device);
    return 0;
}

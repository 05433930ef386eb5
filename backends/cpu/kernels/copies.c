/* Strided copies, which also serve to broadcast and to transpose. */
#include "isa.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { PACK = 16 };

typedef u8 pack __attribute__((vector_size(PACK)));

#if defined(__clang__)
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (pack){__VA_ARGS__})
#endif

/* The byte that goes to place `i` when elements of `size` bytes are taken in turn from two packs, from byte `start`. */
#define ZIP(i, size, start) ((i) / (size) % 2 * PACK + (start) + (i) / (2 * (size)) * (size) + (i) % (size))
#define ZIP4(i, ...) \
    ZIP(i, __VA_ARGS__), ZIP((i) + 1, __VA_ARGS__), ZIP((i) + 2, __VA_ARGS__), ZIP((i) + 3, __VA_ARGS__)
#define ZIPPED(a, b, ...) \
    SHUFFLE(a, b, ZIP4(0, __VA_ARGS__), ZIP4(4, __VA_ARGS__), ZIP4(8, __VA_ARGS__), ZIP4(12, __VA_ARGS__))

INLINE void zip(pack *out, pack a, pack b, int size) {
    out[0] = size == 1   ? ZIPPED(a, b, 1, 0)
             : size == 2 ? ZIPPED(a, b, 2, 0)
             : size == 4 ? ZIPPED(a, b, 4, 0)
                         : ZIPPED(a, b, 8, 0);
    out[1] = size == 1   ? ZIPPED(a, b, 1, 8)
             : size == 2 ? ZIPPED(a, b, 2, 8)
             : size == 4 ? ZIPPED(a, b, 4, 8)
                         : ZIPPED(a, b, 8, 8);
}

/* Transposes a square whose side is one pack. Each round zips the first half of the rows with the second. */
INLINE void transpose_square(char *to, int64_t to_pitch, const char *from, int64_t from_pitch, int size) {
    const int side = PACK / size;
    pack rows[PACK], zipped[PACK];
    UNROLLED_FOR(i, side) memcpy(&rows[i], from + i * from_pitch, PACK);
    UNROLLED for (int round = 1; round < side; round *= 2) {
        UNROLLED_FOR(i, side / 2) zip(&zipped[i + i], rows[i], rows[i + side / 2], size);
        UNROLLED_FOR(i, side) rows[i] = zipped[i];
    }
    UNROLLED_FOR(i, side) memcpy(to + i * to_pitch, &rows[i], PACK);
}

/* `from` has adjacent rows and `to` adjacent columns. It goes in square blocks of `block` bytes a side, the last of
 * which overlap their neighbours. */
INLINE void transpose_blocks(strided to, strided from, int64_t rows, int64_t cols, int size, int block) {
    const int64_t side = PACK / size, line = block / size;
    const int64_t to_pitch = to.row_stride * size, from_pitch = from.col_stride * size;
    for (int64_t next_col = 0; next_col < cols; next_col += line) {
        const int64_t left = smaller(next_col, cols - line);

        for (int64_t next_row = 0; next_row < rows; next_row += line) {
            const int64_t top = smaller(next_row, rows - line);

            for (int64_t c = left; c < left + line; c += side)
                for (int64_t r = top; r < top + line; r += side)
                    transpose_square(to.at + r * to_pitch + c * size, to_pitch, from.at + c * from_pitch + r * size,
                                     from_pitch, size);
        }
    }
}

/* Lines that are a power of two apart evict each other, so each is best used up at once. */
INLINE void transpose(strided to, strided from, int64_t rows, int64_t cols, int size) {
    if (smaller(rows, cols) * size >= CACHE_LINE)
        transpose_blocks(to, from, rows, cols, size, CACHE_LINE);
    else
        transpose_blocks(to, from, rows, cols, size, PACK);
}

static void copy_rows(strided to, strided from, int64_t rows, int64_t bytes, int64_t size) {
    for (int64_t r = 0; r < rows; r++)
        memcpy(to.at + r * to.row_stride * size, from.at + r * from.row_stride * size, (size_t)bytes);
}

/* Makes the long side the inner loop. */
INLINE void turn(strided *to, strided *from, int64_t *rows, int64_t *cols) {
    *to = (strided){to->at, to->col_stride, to->row_stride};
    *from = (strided){from->at, from->col_stride, from->row_stride};
    int64_t height = *rows;
    *rows = *cols;
    *cols = height;
}

#define TEMPLATE "copies_typed.h"
#include "each_type.h"

#ifdef __SSE2__
/* Only whole lines bypass the cache; a part of one would cost a read of it. */
static void stream(void *destination, const void *source, size_t bytes) {
    char *to = destination;
    const char *from = source;
    size_t at = (size_t)smaller((int64_t)(-(uintptr_t)to % CACHE_LINE), (int64_t)bytes);
    if (at) memcpy(to, from, at);
    for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
        for (size_t i = at; i < at + CACHE_LINE; i += VECTOR_BYTES) {
#if VECTOR_BYTES == 64
            _mm512_stream_si512((void *)(to + i), _mm512_loadu_si512(from + i));
#elif VECTOR_BYTES == 32
            _mm256_stream_si256((void *)(to + i), _mm256_loadu_si256((const void *)(from + i)));
#else
            _mm_stream_si128((void *)(to + i), _mm_loadu_si128((const void *)(from + i)));
#endif
        }
    }
    if (at < bytes) memcpy(to + at, from + at, bytes - at);
}

static void fence(void) { _mm_sfence(); }
#else
static void stream(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }
static void fence(void) {}
#endif

void FOR_ISA(fill_copies)(kernel_table *table) {
#define ENTER(dtype, T, ...) table->copies[sizeof(T)] = copy_##T;
    UNSIGNED(ENTER, )
    table->stream = stream;
    table->fence = fence;
}

/* Strided copies, which also serve to broadcast and to transpose. */
#include "isa.h"

#ifdef __SSE2__
#include <immintrin.h>
#endif

enum { CACHE_LINE = 64, PACK = 16 };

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
    _Pragma("GCC unroll 16") for (int i = 0; i < side; i++) memcpy(&rows[i], from + i * from_pitch, PACK);
    _Pragma("GCC unroll 4") for (int round = 1; round < side; round *= 2) {
        _Pragma("GCC unroll 8") for (int i = 0; i < side / 2; i++)
            zip(&zipped[i + i], rows[i], rows[i + side / 2], size);
        _Pragma("GCC unroll 16") for (int i = 0; i < side; i++) rows[i] = zipped[i];
    }
    _Pragma("GCC unroll 16") for (int i = 0; i < side; i++) memcpy(to + i * to_pitch, &rows[i], PACK);
}

/* `from` has adjacent rows and `to` adjacent columns, and both sides are at least a pack. The last squares overlap
 * their neighbours. It walks along the source's lines, and fetches those of the squares further on meanwhile. */
INLINE void transpose(strided to, strided from, int64_t rows, int64_t cols, int size) {
    const int64_t side = PACK / size, to_pitch = to.row_stride * size, from_pitch = from.col_stride * size;
    const int64_t ahead = larger(side, 8) * from_pitch;
    for (int64_t next_col = 0; next_col < cols; next_col += side) {
        int64_t c = smaller(next_col, cols - side);
        for (int64_t next_row = 0; next_row < rows; next_row += side) {
            int64_t r = smaller(next_row, rows - side);
            const char *source = from.at + c * from_pitch + r * size;
            if (next_row * size % CACHE_LINE == 0)
                for (int64_t i = 0; i < side; i++) __builtin_prefetch(source + ahead + i * from_pitch);
            transpose_square(to.at + r * to_pitch + c * size, to_pitch, source, from_pitch, size);
        }
    }
}

/* With a constant `width`, the compiler turns the first three of these into shuffles. */
#define DEFINE_COPY(dtype, T, ...)                                                                                  \
    INLINE void spread_##T(T *restrict to, const T *restrict from, int64_t rows, int64_t width) {                   \
        for (int64_t r = 0; r < rows; r++)                                                                          \
            for (int64_t c = 0; c < width; c++) to[r * width + c] = from[r];                                        \
    }                                                                                                               \
    INLINE void weave_##T(T *restrict to, const T *restrict from, int64_t pitch, int64_t rows, int64_t width) {     \
        for (int64_t r = 0; r < rows; r++)                                                                          \
            for (int64_t c = 0; c < width; c++) to[r * width + c] = from[c * pitch + r];                            \
    }                                                                                                               \
    INLINE void unweave_##T(T *restrict to, const T *restrict from, int64_t pitch, int64_t cols, int64_t width) {   \
        INDEPENDENT for (int64_t c = 0; c < cols; c++) for (int64_t r = 0; r < width; r++) to[r * pitch + c] =      \
            from[c * width + r];                                                                                    \
    }                                                                                                               \
    INLINE bool copy_narrow_##T(strided to, strided from, int64_t rows, int64_t cols, int64_t width) {              \
        if (cols == width && to.row_stride == width && from.row_stride == 1 && from.col_stride == 0)                \
            spread_##T((T *)to.at, (const T *)from.at, rows, width);                                                \
        else if (cols == width && to.row_stride == width && from.row_stride == 1)                                   \
            weave_##T((T *)to.at, (const T *)from.at, from.col_stride, rows, width);                                \
        else if (rows == width && from.row_stride == 1 && from.col_stride == width)                                 \
            unweave_##T((T *)to.at, (const T *)from.at, to.row_stride, cols, width);                                \
        else                                                                                                        \
            return false;                                                                                           \
        return true;                                                                                                \
    }                                                                                                               \
    /* Fills rows of at least `bytes` with vectors of that size, the last of which overlaps its neighbour. */       \
    INLINE void fill_##T(strided to, strided from, int64_t rows, int64_t cols, size_t bytes) {                      \
        const int64_t lanes = (int64_t)(bytes / sizeof(T));                                                         \
        for (int64_t r = 0; r < rows; r++) {                                                                        \
            VECTOR_OF(T, VECTOR_BYTES) repeated = {0};                                                              \
            repeated += ((const T *)from.at)[r * from.row_stride];                                                  \
            T *row = (T *)to.at + r * to.row_stride;                                                                \
            for (int64_t c = 0; c + lanes < cols; c += lanes) memcpy(row + c, &repeated, bytes);                    \
            memcpy(row + cols - lanes, &repeated, bytes);                                                           \
        }                                                                                                           \
    }                                                                                                               \
    static void copy_##T(strided to, strided from, int64_t rows, int64_t cols) {                                    \
        const int64_t size = sizeof(T), bytes = cols * size;                                                        \
        if (to.col_stride == 1) {                                                                                   \
            if (from.col_stride == 1 && bytes >= PACK) return copy_rows(to, from, rows, bytes, size);               \
            if (from.col_stride == 0 && bytes >= VECTOR_BYTES) return fill_##T(to, from, rows, cols, VECTOR_BYTES); \
            if (from.col_stride == 0 && bytes >= PACK) return fill_##T(to, from, rows, cols, PACK);                 \
            if (from.row_stride == 1 && smaller(rows, cols) * size >= PACK)                                         \
                return transpose(to, from, rows, cols, sizeof(T));                                                  \
            if (copy_narrow_##T(to, from, rows, cols, 2) || copy_narrow_##T(to, from, rows, cols, 3) ||             \
                copy_narrow_##T(to, from, rows, cols, 4))                                                           \
                return;                                                                                             \
        }                                                                                                           \
        if (cols < rows && cols < PACK) turn(&to, &from, &rows, &cols);                                             \
        for (int64_t r = 0; r < rows; r++)                                                                          \
            for (int64_t c = 0; c < cols; c++)                                                                      \
                ((T *)to.at)[r * to.row_stride + c * to.col_stride] =                                               \
                    ((const T *)from.at)[r * from.row_stride + c * from.col_stride];                                \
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

UNSIGNED(DEFINE_COPY, )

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

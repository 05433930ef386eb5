/* libmat's own product: for small sizes, for integers, for the arena, and where OpenBLAS is of no use.
 *
 * A panel of `a`, a few vectors tall, stays in L1 while it meets six columns of `b` at a time, read where they lie. */
#include "isa.h"

#define LANES ((int64_t)(VECTOR_BYTES / sizeof(T)))
#define HEIGHT (VECTORS * LANES)

/* The sums of a block take three quarters of the registers. */
enum { VECTORS = VECTOR_BYTES == 64 ? 4 : 2, COLUMNS = 6, PANEL_BYTES = VECTORS * 8192, COLUMN_BLOCK = 80 * COLUMNS };

static const copy_kernel *copies;

#define TEMPLATE "gemm_typed.h"
#define WITH_FLOATS
#include "each_type.h"

void FOR_ISA(fill_gemms)(kernel_table *table) {
    copies = table->copies;
#define ENTER(dtype, T, ...) table->gemms[dtype] = gemm_##T;
    ROUTINE_TYPES(ENTER, )
}

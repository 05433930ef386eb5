/* libmat's own product: for small sizes, for integers, for the arena, and where OpenBLAS is of no use.
 *
 * A panel of `a`, two vectors tall, stays in L1 while it meets six columns of `b` at a time, read where they lie. */
#include "isa.h"

#define HEIGHT ((int64_t)(VECTORS * (VECTOR_BYTES / sizeof(T))))

enum { VECTORS = 2, COLUMNS = 6, PANEL_BYTES = 16384, COLUMN_BLOCK = 40 * COLUMNS };

static const copy_kernel *copies;

#define TEMPLATE "gemm_typed.h"
#define WITH_FLOATS
#include "each_type.h"

void FOR_ISA(fill_gemms)(kernel_table *table) {
    copies = table->copies;
#define ENTER(dtype, T, ...) table->gemms[dtype] = gemm_##T;
    ROUTINE_TYPES(ENTER, )
}

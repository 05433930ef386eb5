/* The operands of a stock kernel, in the batch's `member`. Their elements are of the types TA, TB, TC and so on. FROM_A
 * and its kin convert one to the type W of arithmetic, and TO_C converts back. */
#define OPERAND_WORDS 5
#define ELEMENT(Type, k, row, col)         \
    (BASE(Type, p##k, k * OPERAND_WORDS) + \
     travel(member, k, a))[offset_of(row, ROW_STRIDE_OF(k), col, COL_STRIDE_OF(k))]
#define A(row, col) ELEMENT(TA, 0, row, col)
#define B(row, col) ELEMENT(TB, 1, row, col)
#define C(row, col) ELEMENT(TC, 2, row, col)
#define ROW_STRIDE_OF(k) WORD(k *OPERAND_WORDS + 1)
#define COL_STRIDE_OF(k) WORD(k *OPERAND_WORDS + 2)
#define ROWS_OF(k) WORD(k *OPERAND_WORDS + 3)
#define COLS_OF(k) WORD(k *OPERAND_WORDS + 4)
#define EXTRA(k) a.words[OPERANDS * OPERAND_WORDS + k]

#if HAS_PTX
/* The `x` of the thread whose number differs by the bits of `distance`. */
INLINE f32 of_neighbour(f32 x, int distance) {
    asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, -1;" : "+f"(x) : "r"(distance));
    return x;
}
#endif

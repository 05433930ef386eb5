/* The operands of a routine, whose elements are of type T. W is the type that they are multiplied in. */
#define OPERAND_WORDS 5
#define ELEMENT(Type, pointer, k, row, col) \
    BASE(Type, pointer, k *OPERAND_WORDS)[(row)*a.words[k * OPERAND_WORDS + 1] + (col)*a.words[k * OPERAND_WORDS + 2]]
#define A(row, col) ELEMENT(T, p0, 0, row, col)
#define B(row, col) ELEMENT(T, p1, 1, row, col)
#define C(row, col) ELEMENT(T, p2, 2, row, col)
#define ROWS_OF(k) a.words[k * OPERAND_WORDS + 3]
#define COLS_OF(k) a.words[k * OPERAND_WORDS + 4]
#define EXTRA(k) a.words[3 * OPERAND_WORDS + k]

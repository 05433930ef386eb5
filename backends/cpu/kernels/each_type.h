/* Includes the file TEMPLATE once for each unsigned type, and with WITH_FLOATS for f32 and f64 too. In it, T is the
 * type, W is the one that its arithmetic is done in, and TYPED(name) is a name of its own. */
#define TYPED(name) JOIN_EXPANDED(name, T)

#define W u32
#define T u8
#include TEMPLATE
#undef T
#define T u16
#include TEMPLATE
#undef T
#undef W

#define W T
#define T u32
#include TEMPLATE
#undef T
#define T u64
#include TEMPLATE
#undef T
#ifdef WITH_FLOATS
#define T f32
#include TEMPLATE
#undef T
#define T f64
#include TEMPLATE
#undef T
#endif
#undef W

/* What the x86 instruction sets share. */
#ifdef __x86_64__
#define TK_P_f32 "ps"
#define TK_P_i32 "ps"
#define TK_P_u32 "ps"
#define TK_P_f64 "pd"
#define TK_P_i64 "pd"
#define TK_P_u64 "pd"
#define TK_FENCE() __asm__ volatile("sfence" ::: "memory")
/* TK_LESSER and TK_GREATER give their second operand on a tie or a NaN. Both orders
 * together have every bit of -0 or of the NaN. */
#define TK_FMIN(T, a, b) ({ v##T x_ = a, y_ = b; (v##T)((vb##T)TK_LESSER(T, x_, y_) | (vb##T)TK_LESSER(T, y_, x_)); })

#if TK_BYTES > 16
/* Given the choice, clang always takes memory. */
#ifdef __clang__
#define TK_SOURCE(a) TK_REGISTER(a)
#else
#define TK_SOURCE(a) "vm"(a)
#endif
#define TK_REGISTER "v"

/* The result starts as a copy of the operand, so it waits on no older value. */
#define TK_UNARY(T, op, a) ({ v##T r_ = a; __asm__(op " %0, %0" : "+" TK_REGISTER(r_)); r_; })
#define TK_BINARY(T, op, a, b) ({ v##T r_; __asm__(op " %2, %1, %0" : "=" TK_REGISTER(r_) : TK_REGISTER(a), TK_SOURCE(b)); r_; })
#define TK_LESSER(T, a, b) TK_BINARY(T, "vmin" TK_P_##T, a, b)
#define TK_GREATER(T, a, b) TK_BINARY(T, "vmax" TK_P_##T, a, b)
#define TK_SQRT(T, a) TK_UNARY(T, "vsqrt" TK_P_##T, a)
/* AVX2's instruction cannot name the further registers that -march=native may allow. */
#define TK_ROUND(T, how, a) ({ v##T r_ = a; __asm__(TK_ROUNDER TK_P_##T TK_MODE_##how " %0, %0" : "+x"(r_)); r_; })
#define TK_MODE_roundeven " $8,"
#define TK_MODE_floor " $9,"
#define TK_MODE_ceil " $10,"
#define TK_MODE_trunc " $11,"
#define TK_FMA(T, a, b, c) ({ \
  v##T r_ = a; __asm__("vfmadd213" TK_P_##T " %2, %1, %0" : "+" TK_REGISTER(r_) : TK_REGISTER(b), TK_SOURCE(c)); r_; })
#define TK_MUL_LOW(a, b) TK_BINARY(u64, "vpmuludq", a, b)
#define TK_MUL_HIGH(a, b) ({ \
  typedef tk_u64 pairs_ __attribute__((vector_size(sizeof(vu32)))); \
  pairs_ x_ = (pairs_)(a), y_ = (pairs_)(b); \
  (vu32)((pairs_)TK_BINARY(u32, "vpmuludq", x_, y_) >> 32 | ((pairs_)TK_BINARY(u32, "vpmuludq", x_ >> 32, y_ >> 32) & ~0ull << 32)); })
#define TK_BYPASS(T, p, a) __asm__ volatile("vmovntps %1, %0" : "=m"(*(v##T *)(p)) : TK_REGISTER(a))

#define TK_READ_i8 "vpmovsxbd"
#define TK_READ_u8 "vpmovzxbd"
#define TK_READ_i16 "vpmovsxwd"
#define TK_READ_u16 "vpmovzxwd"
#define TK_READ_i32 "vmovups"
#define TK_READ_u32 "vmovups"
#define TK_READ_f32 "vmovups"
#define TK_READ_i64 "vmovupd"
#define TK_READ_u64 "vmovupd"
#define TK_READ_f64 "vmovupd"

/* On Windows gcc spills wide vectors with aligned moves to a stack that it has
 * not aligned (its bug 54412), so the assembler makes those moves unaligned.
 * The macros also serve AVX-512, which follows in the same file. */
#if defined(_WIN32) && !defined(__clang__) && TK_BYTES == 32
#define TK_ALIAS(from, to) ".macro " #from " operands:vararg\n" #to " \\operands\n.endm\n"
__asm__(TK_ALIAS(vmovaps, vmovups) TK_ALIAS(vmovapd, vmovupd) TK_ALIAS(vmovdqa, vmovdqu)
        TK_ALIAS(vmovdqa32, vmovdqu32) TK_ALIAS(vmovdqa64, vmovdqu64));
#endif
#endif
#endif

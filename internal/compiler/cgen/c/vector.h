/* Vectors of TK_N points. TK_BYTES is the size of a register, and each loop
 * defines TK_WIDTH, the size of its widest lane.
 *
 * T names the type of a lane and M a type in memory, as in f64. Integer vectors
 * are unsigned, so that they wrap; vs##T is the type with its true sign. An
 * address is a tk_i64. A masked access touches no byte of an inactive lane.
 * The instruction set's own header comes after this one and completes it. */
#define TK_N (TK_BYTES / TK_WIDTH)
#define TK_JOIN_(a, b) a##b
#define TK_JOIN(a, b) TK_JOIN_(a, b)
/* TK_ISA gives a name at file scope to one instruction set's version. */
#define TK_ISA(name) TK_JOIN(name##_, TK_BYTES)
#define TK_VECTOR(T) T __attribute__((vector_size(TK_N * sizeof(T))))
#define TK_VECTORS \
  typedef TK_VECTOR(tk_f32) vf32; typedef TK_VECTOR(tk_u32) vu32; typedef TK_VECTOR(tk_i32) vsi32; \
  typedef TK_VECTOR(tk_f64) vf64; typedef TK_VECTOR(tk_u64) vu64; typedef TK_VECTOR(tk_i64) vsi64; \
  typedef vu32 vi32, vsu32, vbf32, vbi32, vbu32; typedef vf32 vsf32; \
  typedef vu64 vi64, vsu64, vbf64, vbi64, vbu64; typedef vf64 vsf64; \
  typedef TK_MASK_TYPE vmask; \
  const tk_i64 stream = span->stream

/* TK_MAP is the vector whose lane l is e. */
#define TK_LANE(i, e) ({ enum { l = i }; e; })
#define TK_LIST2(i, e) TK_LANE(i, e), TK_LANE(i + 1, e)
#define TK_LIST4(i, e) TK_LIST2(i, e), TK_LIST2(i + 2, e)
#define TK_LIST8(i, e) TK_LIST4(i, e), TK_LIST4(i + 4, e)
#define TK_LIST16(i, e) TK_LIST8(i, e), TK_LIST8(i + 8, e)
#define TK_MAP(T, e) ((v##T){TK_JOIN(TK_LIST_, TK_WIDTH)(0, e)})
#define TK_IOTA(T) ((v##T){TK_JOIN(TK_IOTA_, TK_WIDTH)})
#define TK_EACH(m) for (tk_u32 bits_ = TK_BITS(m), lane; bits_ && (lane = __builtin_ctz(bits_), 1); bits_ &= bits_ - 1)

#define TK_SPLAT(T, a) ((v##T)((tk_##T)(a) - (vs##T){0}))
#define TK_RAMP(T, a, stride) (TK_SPLAT(T, a) + TK_IOTA(T) * TK_SPLAT(T, stride))
#define TK_SIGNED(T, a, op, b) ((v##T)((vs##T)(a) op (vs##T)(b)))
#define TK_CONVERT(T, F, a) ((v##T)__builtin_convertvector((vs##F)(a), vs##T))
#define TK_ABS(T, a) ((v##T)((vb##T)(a) & ~(vb##T)TK_SPLAT(T, -0.0)))
#define TK_ADD(T, a, b) ((a) + (b))
#define TK_DIVIDE(T, op, a, b) ({ v##T a_ = a, b_ = b; TK_MAP(T, b_[l] ? tk_##op##_##T(a_[l], b_[l]) : 0); })
#define TK_DIVIDE_LANES(op, hi, lo, y) ({ vu64 hi_ = hi, lo_ = lo, y_ = y; TK_MAP(u64, tk_##op##_u64(hi_[l], lo_[l], y_[l])); })
#define TK_LOW(n) ((1u << (n)) - 1)
#define TK_EVERY TK_LOW(TK_N)
#define TK_FILL(c) ((c) ? TK_ALL : (vmask){0})
#define TK_IS_ALL(m) (TK_BITS(m) == TK_EVERY)

/* Linear values of 64 bits, used without a 64-bit vector. TK_RAMP_ORDER has the
 * sign of their difference. */
#define TK_RAMP_ORDER(a, sa, b, sb) ({ \
  tk_u64 p_ = a, q_ = b; vi32 r_ = TK_RAMP(i32, tk_max_i64(tk_min_i64(p_ - q_, 1 << 30), -(1 << 30)), sa - (sb)); \
  if (TK_RARELY(((p_ + (1ull << 61)) | (q_ + (1ull << 61))) >> 62)) { \
    vi32 s_; \
    for (int l = 0; l < TK_N; l++, p_ += sa, q_ += sb) s_[l] = ((tk_i64)p_ > (tk_i64)q_) - ((tk_i64)p_ < (tk_i64)q_); \
    r_ = s_; \
  } r_; })
#define TK_RAMP_FLOAT(T, a, stride) ({ \
  tk_u64 p_ = a; v##T r_ = TK_CONVERT(T, i32, TK_RAMP(i32, p_, stride)); \
  if (TK_RARELY((p_ + (1u << 30)) >> 31)) { \
    v##T s_; \
    for (int l = 0; l < TK_N; l++, p_ += stride) s_[l] = (tk_##T)(tk_i64)p_; \
    r_ = s_; \
  } r_; })

/* Segments. Each function counts the points after this one, at which a has
 * grown by stride, that surely give the same result. */
#define TK_CUT(value, more) ({ tk_u64 more_ = more; if (more_ < (tk_u64)(end - start)) end = start + more_ + 1; value; })
TK_INLINE tk_u64 tk_same_less(tk_i64 a, tk_i64 stride, tk_i64 b) {
  if (stride > 0) return ((a < b ? (tk_u64)b : 1ull << 63) - 1 - a) / stride;
  return (a - (a < b ? 1ull << 63 : (tk_u64)b)) / -stride;
}
TK_INLINE tk_u64 tk_same_quotient_i64(tk_i64 a, tk_i64 stride, tk_i64 b) {
  if (b <= 0) return b ? 0 : -1;
  tk_i64 r = tk_rem_i64(a, b);
  return (tk_u64)(a < 0 ? -r : tk_min_i64(b - 1 - r, 0x7fffffffffffffff - a)) / stride;
}
TK_INLINE tk_u64 tk_same_quotient_u64(tk_u64 a, tk_i64 stride, tk_u64 b) { return b ? tk_min_u64(b - 1 - a % b, ~a) / stride : -1; }
TK_INLINE tk_u64 tk_same_high_bits(tk_u64 a, tk_i64 stride, tk_u64 b) { return (~a & b & ~(b + 1)) / stride; }

/* How many elements come before an aligned vector, and the lanes that have the
 * span's colour, given the sum of the first one's indices. */
#define TK_HEAD(p, size) (tk_i64)(-(tk_u64)(p) / size % TK_N)
#define TK_COLOUR(sum) (TK_RARELY(checker) ? 0xaaaau >> ((sum + checker) & 1) : ~0u)

/* A blocked loop leaves to the plain one the rows that make no block. */
#define TK_SPARE_ROWS(plain, axis, rows) \
  if (span->checker) return plain(frame, span); \
  if ((span->hi[axis] - span->lo[axis]) % rows) { \
    tk_span rest = *span; \
    rest.out = spare, rest.lo[axis] = rest.hi[axis] - (rest.hi[axis] - rest.lo[axis]) % rows; \
    plain(frame, &rest), span->fault = rest.fault; \
  }
#if TK_BYTES > 16 || defined(__aarch64__)
#define TK_BLOCKS 1
#define TK_BLOCKED(loop) loop
#else
#define TK_BLOCKED(loop) 0
#endif
/* Where a table has no scalar loop, that of a narrower instruction set serves. */
#define TK_ONCE(loop) (TK_BYTES == 16 ? loop : 0)
#define TK_BELOW_AVX512(loop) (TK_BYTES < 64 ? loop : 0)

/* Room on the heap for large local arrays, until the loop returns. */
TK_INLINE void tk_release(void **room) { __builtin_free(*room); }
#define TK_ROOM(vectors) \
  void *room __attribute__((cleanup(tk_release))) = __builtin_malloc((vectors + 1) * TK_BYTES); \
  if (TK_RARELY(!room)) return TK_NAME(scalar)(frame, span)
#define TK_IN_ROOM(vector) (void *)(((tk_u64)room + (vector + 1) * TK_BYTES) & -TK_BYTES)

/* Memory, lane by lane. at is the address for lane l. */
static const tk_u64 tk_nothing = 0;
#define TK_READ_LANES(T, M, at, m) ({ \
  tk_u32 on_ = TK_BITS(m); TK_MAP(T, *(const tk_##M *)(on_ >> l & 1 ? (tk_u64)(at) : (tk_u64)&tk_nothing)); })
#define TK_WRITE_LANES(T, M, at, a, m) { \
  v##T from_ = a; \
  if (TK_IS_ALL(m)) { TK_UNROLL for (int l = 0; l < TK_N; l++) *(tk_##M *)(at) = from_[l]; } \
  else { v##T copy_ = from_; TK_EACH(m) { tk_i64 l = lane; *(tk_##M *)(at) = copy_[l]; } } }
/* Masked moves alone do not keep AMD's prefetchers going, so that rows shorter than a vector
 * would wait for each line. A prefetch of the same address does, and cannot fault. */
#define TK_TOUCH(p) __builtin_prefetch((const void *)(p))
#define TK_LOAD_STRIDED(T, M, p, stride, m) ({ tk_u64 p_ = p, s_ = stride; vmask m_ = m; TK_READ_LANES(T, M, p_ + l * s_, m_); })
#define TK_STORE_STRIDED(T, M, p, stride, a, m) { tk_u64 p_ = p, s_ = stride; vmask m_ = m; TK_WRITE_LANES(T, M, p_ + l * s_, a, m_) }
#define TK_GATHER_LANES(T, M, p, I, index, scale, m) ({ \
  tk_u64 p_ = p; v##I i_ = index; vmask m_ = m; TK_READ_LANES(T, M, p_ + (tk_u64)(tk_##I)i_[l] * scale, m_); })
#define TK_SCATTER(T, M, p, I, index, scale, a, m) { \
  tk_u64 p_ = p; v##I i_ = index; vmask m_ = m; TK_WRITE_LANES(T, M, p_ + (tk_u64)(tk_##I)i_[l] * scale, a, m_) }
#define TK_REPEAT_LANES(T, M, p, first, c, m) ({ \
  tk_u64 p_ = p, f_ = first; vmask m_ = m; TK_READ_LANES(T, M, p_ + (f_ + l) / c * sizeof(tk_##M), m_); })

/* Contiguous memory. */
#define TK_BLOCK(M, p) (*(struct { tk_##M e[TK_N]; } *)(p))
#define TK_UNALIGNED(T, p) (*({ typedef v##T loose_ __attribute__((aligned(1))); (loose_ *)(p); }))
#define TK_STREAM(T, M, p, a, m) { \
  tk_i64 to_ = p; v##T value_ = a; \
  if (sizeof(tk_##M) >= 4 && TK_RARELY(stream) && to_ % sizeof value_ == 0 && TK_IS_ALL(m)) TK_BYPASS(T, to_, value_); \
  else TK_STORE(T, M, to_, value_, m) }
/* The first flush stores nothing, but would be slow if its address were not writable. */
#define TK_LATE(T) v##T late_none; tk_i64 late_at = (tk_i64)&late_none; v##T late = {0}; vmask late_mask = {0}
#define TK_FLUSH(T, M) TK_STORE(T, M, late_at, late, late_mask)
#define TK_STORE_LATE(T, M, p, a, m) { v##T next_ = a; TK_FLUSH(T, M) late_at = p, late = next_, late_mask = m; }

/* TK_ACROSS joins the lanes of a by halves. */
#define TK_HALVE(T, op, h) if (h < TK_N) { v##T other_ = TK_MAP(T, all_[(l ^ h) % TK_N]); all_ = op(T, all_, other_); }
#define TK_ACROSS(T, op, a) ({ v##T all_ = a; TK_HALVE(T, op, 8) TK_HALVE(T, op, 4) TK_HALVE(T, op, 2) TK_HALVE(T, op, 1) all_[0]; })

/* A float minimum or maximum takes turns at two totals, so that neither waits for
 * the other, and keeps NaNs on the side: in a vector, since compilers would pass a
 * mask through a general register at each step. */
#define TK_EXTREME_START(T, total, a) v##T total = TK_SPLAT(T, a), total##_other = total, total##_nan = {0}
#define TK_EXTREME(T, OP, total, a) { \
  v##T new_ = a, next_ = TK_NUMBER_##OP(T, total, new_); total = total##_other, total##_other = next_; \
  total##_nan = TK_SELECT(T, TK_COMPARE(T, ne, new_, new_), new_, total##_nan); }
#define TK_EXTREME_END(T, OP, total) (TK_ANY(TK_COMPARE(T, ne, total##_nan, total##_nan)) ? (tk_##T)__builtin_nan("") : \
  TK_ACROSS(T, TK_NUMBER_##OP, TK_NUMBER_##OP(T, total, total##_other)))

/* A float sum keeps its 32 lanes as a ring, which turns as x advances. Folding
 * by halves gives the same bits however the ring is turned. A short ring turns
 * in registers; a long one stays in memory, and only its start moves. */
#define TK_RING (TK_LANES / TK_N)
#define TK_SUM_START(T, total) v##T total[TK_RING] = {0}; tk_u32 total##_at = 0
#define TK_SUM(T, total, a, n) { \
  total[TK_RING > 8 ? total##_at : 0] += a; \
  if (n == TK_N && TK_RING > 8) total##_at = (total##_at + 1) % TK_RING; \
  else if (n == TK_N) { \
    v##T first_ = total[0]; \
    (void)(TK_LIST8(1, l < TK_RING ? total[(l - 1) % TK_RING] = total[l % TK_RING] : first_)); \
    total[TK_RING - 1] = first_; \
  } else if (x + n < hi) TK_TURN(T, total, n) }
#define TK_SUM_END(T, total) TK_ACROSS(T, TK_ADD, TK_FOLD(total, TK_RING))

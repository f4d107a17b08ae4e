{{/* The entry point that does on the device what abi.BinFormat.Settle does on the host, and clears the sums. */}}

{{define "settle bins"}}
{{- if .Floats}}
/* The words of a float's sum, as abi lays them out. */
enum { tk_count_nan, tk_count_pos_inf, tk_count_neg_inf, tk_count_cancel, tk_first_digit };

/* tk_normalise brings the digits from first up to last into [0, 2^width). The last takes what is left. */
TK_FN void tk_normalise(TK_GLOBAL tk_i64 *digit, int first, int last, int width) {
  const tk_i64 mask = ((tk_i64)1 << width) - 1;
  tk_i64 carry = 0;
  for (int i = first; i < last; i++) {
    const tk_i64 d = digit[i], low = (d & mask) + carry;
    digit[i] = low & mask, carry = (d >> width) + (low >> width);
  }
  digit[last] += carry;
}

/* tk_nearest returns the bits of the float nearest to some normal digits, of which the top is
 * positive. They may be past those of infinity. */
TK_FN tk_u64 tk_nearest(TK_GLOBAL const tk_i64 *digit, int first, int top, int fraction, int width) {
  const int length = top * width + 64 - (int)tk_leadingzeros_u64((tk_u64)digit[top]);
  const int drop = length > fraction + 1 ? length - fraction - 1 : 0;
  tk_u64 m = 0, sticky = 0; /* the mantissa and one more bit; the rest only breaks a tie */
  for (int i = first; i <= top; i++) {
    const tk_u64 d = (tk_u64)digit[i];
    const int at = i * width - drop + 1;
    if (at >= 0) m |= d << at;
    else if (at > -64) m |= d >> -at, sticky |= d << (64 + at);
    else sticky |= d;
  }
  if ((m & 1) && (sticky || (m & 2))) m += 2;
  return ((tk_u64)drop << fraction) + (m >> 1);
}

/* tk_settle_float returns the bits of the float nearest to old plus a sum, and clears the sum. */
TK_FN tk_u64 tk_settle_float(TK_GLOBAL tk_i64 *sum, tk_u64 old, int fraction, int exponent, int width, int words) {
  TK_GLOBAL tk_i64 *digit = sum + tk_first_digit;
  const int digits = words - tk_first_digit;
  int first = digits, last = -1;
  for (int i = 0; i < digits; i++)
    if (digit[i]) first = first < i ? first : i, last = i;
  tk_bool is_nan = sum[tk_count_nan] != 0, pos_inf = sum[tk_count_pos_inf] != 0, neg_inf = sum[tk_count_neg_inf] != 0;
  tk_bool cancels = sum[tk_count_cancel] != 0;
  if (last < 0 && !(is_nan | pos_inf | neg_inf | cancels)) return old;

  const tk_u64 one = (tk_u64)1 << fraction, minus = one << exponent, inf = minus - one;
  const tk_bool negative = (old & minus) != 0;
  int e = (int)((old & inf) >> fraction);
  tk_u64 m = old & (one - 1);
  if ((old & inf) == inf) is_nan |= m != 0, pos_inf |= !negative, neg_inf |= negative;
  if (e) m |= one, e--;
  cancels |= negative == (m != 0);

  tk_u64 bits;
  if (is_nan || (pos_inf && neg_inf)) {
    bits = inf | one >> 1;
  } else if (pos_inf || neg_inf) {
    bits = pos_inf ? inf : minus | inf;
  } else {
    /* The digits in use take in old's two, and one above for carries. Normal ones cannot wrap as old is added. */
    const int at = e / width, shift = e % width;
    first = first < at ? first : at, last = (last > at + 1 ? last : at + 1) + 1;
    last = last < digits ? last : digits - 1;
    tk_normalise(digit, first, last, width);
    const tk_i64 low = (tk_i64)(m << shift & (((tk_u64)1 << width) - 1)), high = (tk_i64)(m >> (width - shift));
    digit[at] += negative ? -low : low, digit[at + 1] += negative ? -high : high;
    tk_normalise(digit, first, last, width);
    const tk_u64 sign = digit[last] < 0 ? minus : 0;
    if (sign) {
      for (int i = first; i <= last; i++) digit[i] = -digit[i];
      tk_normalise(digit, first, last, width);
    }
    while (last > first && !digit[last]) last--;
    if (digit[last]) bits = sign | tk_min_u64(tk_nearest(digit, first, last, fraction, width), inf);
    else bits = cancels ? 0 : minus;
  }
  for (int i = 0; i < tk_first_digit; i++) sum[i] = 0;
  for (int i = first; i <= last; i++) digit[i] = 0;
  return bits;
}
{{- end}}

/* Every array has three axes here. The last one's stride is 1. */
typedef struct {
  tk_i64 len[3], sums_offset, sums_stride[2], offset, stride[2];
  tk_i32 bits[3]; /* of a thread's number, that give its first index on each axis */
  tk_i32 elem_size, elem_words, grain, bin_words; /* of an abi.BinFormat */
  tk_i32 first, count, size, number, op;          /* of one abi.Field */
} tk_settle_args;
enum { tk_unsigned_number, tk_signed_number, tk_float_number };
enum { tk_by_add, tk_by_min, tk_by_max, tk_by_or };

/* tk_settle_extreme returns the winner of old and the number with a key, as abi defines keys. */
TK_FN tk_u64 tk_settle_extreme(tk_u64 old, tk_u64 key, int size, int number, int op) {
  const tk_u64 sign = (tk_u64)1 << (8 * size - 1), all = 2 * sign - 1, inf = sign - ((tk_u64)1 << (size == 4 ? 23 : 52));
  const tk_u64 mirror = op == tk_by_min ? all : 0, flip = number == tk_unsigned_number ? 0 : sign;
  const tk_bool is_float = number == tk_float_number;
  if ((is_float && (old & ~sign) > inf) || key <= (old ^ (is_float && (old & sign) ? all : flip) ^ mirror)) return old;
  key ^= mirror;
  return key ^ (is_float && !(key & sign) ? all : flip);
}

TK_FN void tk_settle_one(TK_GLOBAL tk_i64 *sum, TK_GLOBAL tk_u8 *at, int size, int number, int op) {
{{- range .Floats}}
  if (op == tk_by_add && number == tk_float_number && size == {{.Bits}} / 8) {
    TK_GLOBAL tk_u{{.Bits}} *bits = (TK_GLOBAL tk_u{{.Bits}} *)at;
    *bits = (tk_u{{.Bits}})tk_settle_float(sum, *bits, {{.Fraction}}, {{.Exponent}}, {{.Width}}, {{.Words}});
    return;
  }
{{- end}}
  const tk_u64 word = (tk_u64)*sum;
  if (!word) return;
  *sum = 0;
  tk_u64 v = size == 1 ? *at : size == 2 ? *(TK_GLOBAL tk_u16 *)at : size == 4 ? *(TK_GLOBAL tk_u32 *)at : *(TK_GLOBAL tk_u64 *)at;
  v = op == tk_by_add ? v + word : op == tk_by_or ? v | word : tk_settle_extreme(v, word, size, number, op);
  if (size == 1) *at = (tk_u8)v;
  else if (size == 2) *(TK_GLOBAL tk_u16 *)at = (tk_u16)v;
  else if (size == 4) *(TK_GLOBAL tk_u32 *)at = (tk_u32)v;
  else *(TK_GLOBAL tk_u64 *)at = v;
}

TK_ENTRY tk_settle(const tk_settle_args a, TK_GLOBAL tk_i64 *sums, TK_GLOBAL tk_u8 *elems) {
  const tk_u32 thread = TK_BLOCK * TK_THREADS + TK_THREAD;
  const tk_u32 step0 = 1u << a.bits[0], step1 = 1u << a.bits[1], step2 = 1u << a.bits[2];
  for (tk_i64 i0 = thread >> (a.bits[1] + a.bits[2]); i0 < a.len[0]; i0 += step0)
    for (tk_i64 i1 = thread >> a.bits[2] & (step1 - 1); i1 < a.len[1]; i1 += step1)
      for (tk_i64 i2 = thread & (step2 - 1); i2 < a.len[2]; i2 += step2)
        for (tk_i32 n = 0, byte = a.first; n < a.count; n++, byte += a.size)
          tk_settle_one(sums + (a.sums_offset + i0 * a.sums_stride[0] + i1 * a.sums_stride[1] + i2) * a.elem_words + byte / a.grain * a.bin_words,
                        elems + (a.offset + i0 * a.stride[0] + i1 * a.stride[1] + i2) * a.elem_size + byte, a.size, a.number, a.op);
}
{{end}}

{{/* The sums that a block gathers in shared memory, and adds to the bins as it ends.
Each is in two halves, since only 32-bit atomics are fast there. */}}

{{define "bin functions"}}
{{- if or .Tally .Slots}}

#define TK_ADD_SHARED TK_PICK(atomicAdd, atomic_add, )

/* tk_add_low adds the low half of d, and returns what is to be added to the high half. */
TK_FN tk_u32 tk_add_low(TK_IN_SHARED tk_u32 *low_half, tk_i64 d) {
  const tk_u32 low = (tk_u32)d, old = TK_ADD_SHARED(low_half, low);
  return (tk_u32)((tk_u64)d >> 32) + (old + low < old);
}
{{- end}}

{{- if .Tally}}

/* The first integer bins each have a place in the tally. */
TK_FN void tk_tally({{.Name}}_env_ *tk_env, TK_GLOBAL tk_i64 *word, tk_i64 d) {
  tk_u64 at = ~(tk_u64)0, bin, nearest = {{.TallyBins}};
{{- range .Arrays}}{{if .Tallied}}
  bin = ((tk_u64)word - (tk_u64)tk_env->data_{{.N}}) / 8 - (tk_u64)tk_env->p.offset_{{.N}};
  if (bin < nearest) nearest = bin, at = {{.TallyAt}} + bin;
{{- end}}{{end}}
  if (at == ~(tk_u64)0) {
    tk_bin_int(word, d);
    return;
  }
  const tk_u32 high = tk_add_low(tk_env->tally + at, d);
  if (high) TK_ADD_SHARED(tk_env->tally + {{.Tally}} + at, high);
}
{{- end}}

{{- if .Slots}}

/* Few of a float bin's words are ever used, so those go in a hash table. It holds
 * keys, then low halves, then high halves. A word keeps the slot that it takes, and
 * the most used are likely to come first. tk_slot returns the key's, or -1. */
TK_FN tk_i32 tk_slot(TK_IN_SHARED tk_u32 *keys, tk_u32 key) {
  const tk_u32 golden = 0x9e3779b1u, probes = 4, home = (tk_u32)((tk_u64)(key * golden) * {{.Slots}} >> 32);
#pragma unroll 1
  for (tk_u32 probe = 0; probe < probes; probe++) {
    const tk_u32 slot = (home + probe) % {{.Slots}};
    tk_u32 held = TK_PICK(*(volatile tk_u32 *)(keys + slot), 0, ); /* to OpenCL a plain load would be a race */
    if (!held) held = TK_PICK(atomicCAS, atomic_cmpxchg, )(keys + slot, 0u, key);
    if (!held || held == key) return (tk_i32)slot;
  }
  return -1;
}

/* tk_gather_digit is tk_bin_digit for word n of a bin, whose key is 0 if it has none. */
TK_FN void tk_gather_digit(TK_IN_SHARED tk_u32 *slots, tk_u32 key, TK_GLOBAL tk_i64 *bin, tk_u32 n, tk_i64 d, int width) {
  if (!d) return;
  const tk_i32 slot = key ? tk_slot(slots, key + n) : -1;
  if (slot >= 0) {
    const tk_u32 high = tk_add_low(slots + {{.Slots}} + slot, d);
    if (!high) return;
    const tk_u32 old = TK_ADD_SHARED(slots + 2 * {{.Slots}} + slot, high), sum = old + high;
    if ((tk_i32)((old ^ sum) & (high ^ sum)) >= 0) return;
    d = ((tk_i32)high < 0 ? -1 : 1) * ((tk_i64)1 << (64 - width)); /* the slot has wrapped, so carry */
    n++;
  }
  tk_bin_digit(bin + n, d, width);
}

/* tk_gather_float splits a float as the prelude's tk_bin_float does. */
TK_FN void tk_gather_float(TK_IN_SHARED tk_u32 *slots, tk_u32 key, TK_GLOBAL tk_i64 *bin, tk_u64 bits, int fraction, int exponent, int width) {
  const tk_i64 sign = -(tk_i64)(bits >> (fraction + exponent));
  tk_u32 e = (tk_u32)(bits >> fraction) & ((1u << exponent) - 1);
  tk_u64 m = bits & (((tk_u64)1 << fraction) - 1);
  const tk_u32 cancels = 3, first_digit = 4;
  if (e == (1u << exponent) - 1) {
    tk_bin_float(bin, bits, fraction, exponent, width);
    return;
  }
  if (e) m |= (tk_u64)1 << fraction, e--;
  tk_gather_digit(slots, key, bin, cancels, (sign != 0) == (m != 0), width);
  const tk_u32 n = first_digit + e / width;
  e %= width;
  if (fraction + width > 63) {
    tk_gather_digit(slots, key, bin, n + 1, ((tk_i64)(m >> (width - e)) ^ sign) - sign, width);
    m &= ((tk_u64)1 << (width - e)) - 1;
  }
  tk_gather_digit(slots, key, bin, n, ((tk_i64)(m << e) ^ sign) - sign, width);
}

{{- range .FloatBins}}

TK_FN void tk_gather_{{.Type}}({{$.Name}}_env_ *tk_env, TK_GLOBAL tk_i64 *bin, tk_{{.Type}} v) {
  tk_u32 key = 0;
  tk_u64 word, nearest = {{$.KeysEach}}u - {{.Words}}; /* the bin's array is the last to start before it */
{{- range .Arrays}}
  word = ((tk_u64)bin - (tk_u64)tk_env->data_{{.N}}) / 8;
  if (word < nearest) nearest = word, key = {{.FirstKey}}u + (tk_u32)word;
{{- end}}
  tk_gather_float(tk_env->slots, key, bin, tk_bits_{{.Type}}(v), {{.Fraction}}, {{.Exponent}}, {{.Width}});
}
#define tk_bin_{{.Type}}(bin, v) tk_gather_{{.Type}}(tk_env, bin, v)
{{- end}}
{{- end}}

{{- if .Tally}}
#define tk_bin_int(word, d) tk_tally(tk_env, word, d)
{{- end}}
{{- end}}

{{define "clear bins"}}
{{- if .Tally}}
  TK_SHARED tk_u32 tally[2 * {{.Tally}}];
  env.tally = tally;
  for (tk_u32 i = TK_THREAD; i < 2 * {{.Tally}}; i += TK_THREADS) tally[i] = 0;
{{- end}}
{{- if .Slots}}
  TK_SHARED tk_u32 slots[3 * {{.Slots}}];
  env.slots = slots;
  for (tk_u32 i = TK_THREAD; i < 3 * {{.Slots}}; i += TK_THREADS) slots[i] = 0;
{{- end}}
{{- if or .Tally .Slots}}
  TK_BARRIER(LOCAL);
{{- end}}
{{- end}}

{{define "flush bins"}}
{{- if or .Tally .Slots}}
  TK_BARRIER(LOCAL);
{{- end}}
{{- if .Tally}}
  for (tk_u32 i = TK_THREAD; i < {{.TallyBins}}; i += TK_THREADS) {
    tk_u64 sum;
{{- range .Arrays}}{{if .Tallied}}
    sum = tally[{{.TallyAt}} + i] | (tk_u64)tally[{{$.Tally}} + {{.TallyAt}} + i] << 32;
    if (sum) tk_bin_int(data_{{.N}} + (a.p.offset_{{.N}} + i), (tk_i64)sum);
{{- end}}{{end}}
  }
{{- end}}
{{- if .Slots}}
  for (tk_u32 i = TK_THREAD; i < {{.Slots}}; i += TK_THREADS) {
    const tk_u32 key = slots[i];
    const tk_i64 digit = (tk_i64)(slots[{{.Slots}} + i] | (tk_u64)slots[2 * {{.Slots}} + i] << 32);
{{- range $f := .FloatBins}}{{range .Arrays}}
    if (key - {{.FirstKey}}u < {{$.KeysEach}}u) tk_bin_digit(data_{{.N}} + (key - {{.FirstKey}}u), digit, {{$f.Width}});
{{- end}}{{end}}
  }
{{- end}}
{{- end}}

/* Sorting networks on vectors held in registers. Every loop here has a constant
 * count and unrolls, which leaves straight code. */

#define LEAF (LANES << LOG_ROWS)
#define EACH(i, n) TS_UNROLL for (int i = 0; i < (n); i++)

TS_INLINE void order(vec *a, vec *b) {
  vec low = lesser(*a, *b);
  *b = greater(*a, *b);
  *a = low;
}

/* sort_columns is Batcher's odd-even merge sort, in every lane at once. */
TS_INLINE void sort_columns(vec *v, int log_rows) {
  EACH(level, log_rows) EACH(step, log_rows) EACH(i, 1 << log_rows) {
    int run = 1 << level, gap = run >> step;
    if (gap && i / (2 * run) == (i + gap) / (2 * run) && !(i & gap) == !step) order(&v[i], &v[i + gap]);
  }
}

/* merge_columns is a bitonic merge of neighbouring runs, each of 2^level columns.
 * Keys count down a column first, so most steps compare whole vectors and
 * need no shuffle. */
TS_INLINE void merge_columns(vec *v, int log_rows, int level) {
  int rows = 1 << log_rows, width = 1 << level;
  vec other;
  EACH(i, (rows + 1) / 2) {
    v[i] = order_lanes(v[i], across(v[rows - 1 - i], 2 * width - 1), width, &other);
    if (rows > 1) v[rows - 1 - i] = across(other, 2 * width - 1);
  }
  EACH(step, LOG_LANES) EACH(i, rows) {
    int gap = width >> 1 >> step;
    if (gap) v[i] = order_lanes(v[i], across(v[i], gap), gap, &other);
  }
  EACH(step, log_rows) EACH(i, rows) {
    int gap = rows >> 1 >> step;
    if (!(i & gap)) order(&v[i], &v[i + gap]);
  }
}

TS_INLINE void sort_vectors(vec *v, int log_rows) {
  int rows = 1 << log_rows;
  sort_columns(v, log_rows);
  EACH(level, LOG_LANES) merge_columns(v, log_rows, level);
  EACH(step, log_rows) { /* perfect shuffles turn columns into rows */
    vec zipped[1 << LOG_ROWS];
    EACH(i, rows / 2) zip(v[i], v[i + rows / 2], &zipped[2 * i], &zipped[2 * i + 1]);
    EACH(i, rows) v[i] = zipped[i];
  }
}

/* sort_rows is sort_leaf for n words that fill over half of the rows. */
TS_INLINE void sort_rows(const word *from, ts_code in, word *to, ts_code out, int n, int log_rows) {
  int rows = 1 << log_rows;
  vec v[1 << LOG_ROWS], last = key_of(splat(WORD_MAX), coder_of(in));
  EACH(i, rows) v[i] = i < rows / 2 ? load(from + i * LANES) : load_first(from + i * LANES, n - i * LANES, last);
  if (in.flip | in.add) EACH(i, rows) v[i] = rank_of(v[i], coder_of(in));
  sort_vectors(v, log_rows);
  EACH(i, rows) {
    vec keys = key_of(v[i], coder_of(out));
    if (i < rows / 2) store(to + i * LANES, keys);
    else store_first(to + i * LANES, n - i * LANES, keys);
  }
}

/* sort_leaf sorts up to LEAF words, which it reads in one code and writes in another. */
TS_APART void sort_leaf(const word *from, ts_code in, word *to, ts_code out, int n) {
  if (n > 8 * LANES) sort_rows(from, in, to, out, n, 4);
  else if (n > 4 * LANES) sort_rows(from, in, to, out, n, 3);
  else if (n > 2 * LANES) sort_rows(from, in, to, out, n, 2);
  else if (n > LANES) sort_rows(from, in, to, out, n, 1);
  else sort_rows(from, in, to, out, n, 0);
}

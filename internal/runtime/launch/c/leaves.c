{{/* The body of a kernel with a float sum. A block joins one whole subtree, in rounds.

In a round either each warp sums a leaf of its own, or the block spreads one leaf
over all its warps. They then leave their terms in shared memory, and the first
warp adds those in the same order as if it had computed them. */}}
{{define "leaves"}}
{{- $last := sub .Rank 1}}
{{- $outer := ""}}{{range $axis := $last}}{{$outer = printf "%s, i%d" $outer $axis}}{{end}}
  TK_SHARED tk_value terms[{{.MaxThreads}}]; /* a spread leaf's, and then the totals of the lanes */
  TK_SHARED tk_value waiting[64];            /* at each level, a node whose right sibling is to come */

  tk_i64 leaf = a.first_leaf, b = TK_BLOCK, level = tk_subtree(leaf, a.end_leaf);
  while (b >= tk_blocks(level, a.level)) {
    b -= tk_blocks(level, a.level);
    leaf += (tk_i64)1 << level;
    level = tk_subtree(leaf, a.end_leaf);
  }
  level = tk_min_i64(level, a.level);
  const tk_i64 leaves = (tk_i64)1 << level;
  const tk_u32 spread = (tk_u32)a.spread, lane = TK_THREAD % 32, at_once = TK_THREADS / 32 >> spread;
  const tk_u32 team = TK_THREAD / 32 >> spread, member = TK_THREAD / 32 - (team << spread);

  tk_u64 n0 = (tk_u64)(leaf - a.first_leaf + (b << level) + team);
{{- range $axis := inner .Rank}}
  tk_u64 n{{$axis}} = n0 % (tk_u64)a.count[{{$axis}}];
  n0 /= (tk_u64)a.count[{{$axis}}];
{{- end}}

  for (tk_i64 done = 0; done < leaves; done += at_once) {
{{- range $axis := $last}}
    const tk_i64 i{{$axis}} = a.lo[{{$axis}}] + (tk_i64)n{{$axis}};
{{- end}}
    const tk_i64 start = (a.lo[{{$last}}] & -{{.LeafLen}}) + (tk_i64)n{{$last}} * {{.LeafLen}};
    bool working = done + team < leaves;
{{- if not .Fast}}
    if (a.checker && ((lane{{range $axis := $last}} ^ i{{$axis}}{{end}} ^ (a.checker - 1)) & 1)) working = false;
{{- end}}
    tk_value total = tk_identity();

    /* A leaf comes in parts only if its terms do not all fit in shared memory. */
#pragma unroll 1
    for (tk_i32 part = 0; part < {{.LeafLen}}; part += {{.MaxThreads}}) {
      const tk_i32 first = (tk_i32)tk_max_i64(a.lo[{{$last}}] - start, part);
      const tk_i32 end = working ? (tk_i32)tk_min_i64(a.hi[{{$last}}] - start, part + {{.MaxThreads}}) : 0;
      const tk_u32 base = first & -32, runs = tk_max_i32(end - (tk_i32)base + 31, 0) / 32;
      const tk_i32 stop = tk_min_i32(base + 32 * (runs * (member + 1) >> spread), end);
      tk_i32 x = base + 32 * (runs * member >> spread) + lane;
      if (x < first) x += 32;

      TK_BARRIER(LOCAL); /* what terms held has been read */
{{- if and .Fast (gt .Unroll 1)}}
#pragma unroll 1
      for (; x + 32 * ({{.Unroll}} - 1) < stop; x += 32 * {{.Unroll}}) {
{{- range $item := .Unroll}}
        const tk_value v{{$item}} = tk_term(&env{{$outer}}, start + x + 32 * {{$item}});
{{- end}}
        if (spread) {
{{- range $item := .Unroll}}
          terms[x - part + 32 * {{$item}}] = v{{$item}};
{{- end}}
        } else {
{{- range $item := .Unroll}}
          total = tk_join(total, v{{$item}});
{{- end}}
        }
      }
{{- end}}
#pragma unroll 1
      for (; x < stop; x += 32) {
        const tk_value v = tk_term(&env{{$outer}}, start + x);
        if (spread) terms[x - part] = v;
        else total = tk_join(total, v);
      }
      TK_BARRIER(LOCAL);
      if (spread && member == 0) {
#pragma unroll 4
        for (x = first + (lane - first) % 32; x < end; x += 32) total = tk_join(total, terms[x - part]);
      }
    }
{{- range $axis := inner .Rank}}
    n{{$axis}} += (tk_u64)a.advance[{{$axis}}];
    if (n{{$axis}} >= (tk_u64)a.count[{{$axis}}]) n{{$axis}} -= (tk_u64)a.count[{{$axis}}], n{{sub $axis 1}}++;
{{- end}}
    n0 += (tk_u64)a.advance[0];

    /* The lanes are folded by halves: from 32 to 4, and then to 1. */
    if (member == 0) terms[TK_THREAD] = total;
    TK_BARRIER(LOCAL);
    if (member == 0 && lane < 4) terms[TK_THREAD] = tk_join(tk_fold_4(terms + TK_THREAD, 8), tk_fold_4(terms + TK_THREAD + 4, 8));
    TK_BARRIER(LOCAL);
#pragma unroll 1
    for (tk_u32 t = 0; TK_THREAD == 0 && t < at_once && done + t < leaves; t++) {
      tk_value node = tk_fold_4(terms + 32 * t, 1);
      tk_u32 height = 0;
      for (; (done + t) >> height & 1; height++) node = tk_join(waiting[height], node);
      waiting[height] = node;
    }
  }
  if (TK_THREAD == 0) nodes[TK_BLOCK] = waiting[level];
{{- end}}

{{define "fold"}}
/* tk_fold_4 folds, by halves, four values that are step apart. */
TK_FN tk_value tk_fold_4(TK_IN_SHARED const tk_value *v, int step) {
  return tk_join(tk_join(v[0], v[2 * step]), tk_join(v[step], v[3 * step]));
}
{{end}}

{{/* The results of a reducing kernel, and the entry point that joins its blocks. */}}
{{define "values"}}
typedef struct {
{{- range .Results}}
  tk_{{.Type}} r{{.N}};
{{- end}}
} tk_value;

TK_FN tk_value tk_identity(void) {
  tk_value v;
{{- range .Results}}
  v.r{{.N}} = {{if .Float}}tk_frombits_{{.Type}}{{else}}(tk_{{.Type}}){{end}}({{printf "%#x" .Identity}}u);
{{- end}}
  return v;
}

TK_FN tk_value tk_join(tk_value left, tk_value right) {
{{- range .Results}}
  left.r{{.N}} = tk_{{.Op}}_{{.Type}}(left.r{{.N}}, right.r{{.N}});
{{- end}}
  return left;
}

/* tk_subtree is the level of the largest whole subtree that starts at leaf and stops by end. */
TK_FN tk_i64 tk_subtree(tk_i64 leaf, tk_i64 end) {
  tk_i64 level = tk_len_u64((tk_u64)(end - leaf)) - 1;
  return leaf ? tk_min_i64(level, tk_len_u64((tk_u64)(leaf & -leaf)) - 1) : level;
}

/* tk_blocks is how many blocks share a subtree, given the level of a block. */
TK_FN tk_i64 tk_blocks(tk_i64 subtree, tk_i64 level) { return (tk_i64)1 << tk_max_i64(subtree - level, 0); }

/* Block b of tk_gather joins the nodes of subtree b, pairwise and in place.
 * Without a float sum there is one subtree, of end nodes. */
TK_ENTRY tk_gather(tk_i64 leaf, tk_i64 end, tk_i64 level, TK_GLOBAL tk_value *nodes, TK_GLOBAL tk_u64 *out) {
{{- if .Ordered}}
  for (tk_u32 b = 0; b < TK_BLOCK; b++) {
    tk_i64 subtree = tk_subtree(leaf, end);
    nodes += tk_blocks(subtree, level);
    leaf += (tk_i64)1 << subtree;
  }
  tk_u32 count = (tk_u32)tk_blocks(tk_subtree(leaf, end), level);
{{- else}}
  tk_u32 count = (tk_u32)end;
{{- end}}
  for (tk_u32 h = 1; h < count; h *= 2) {
    for (tk_u32 i = 2 * h * TK_THREAD; i + h < count; i += 2 * h * TK_THREADS) nodes[i] = tk_join(nodes[i], nodes[i + h]);
    TK_BARRIER(GLOBAL);
  }
  if (TK_THREAD == 0) {
    out += TK_BLOCK * {{len .Results}};
{{- range .Results}}
    out[{{.N}}] = {{if .Float}}tk_bits_{{.Type}}{{else}}(tk_u{{.Bits}}){{end}}(nodes[0].r{{.N}});
{{- end}}
  }
}
{{end}}

{{/* The body of a kernel with a float sum. A block joins one whole subtree, in
rounds of one leaf for each 32 threads. */}}
{{define "leaves"}}
{{- $last := sub .Rank 1}}
  TK_SHARED tk_value lanes[{{.MaxThreads}}];
  TK_SHARED tk_value waiting[64]; /* at each level, a node whose right sibling is to come */

  tk_i64 leaf = a.first_leaf, b = TK_BLOCK, level = tk_subtree(leaf, a.end_leaf);
  while (b >= tk_blocks(level, a.level)) {
    b -= tk_blocks(level, a.level);
    leaf += (tk_i64)1 << level;
    level = tk_subtree(leaf, a.end_leaf);
  }
  level = tk_min_i64(level, a.level);
  const tk_i64 leaves = (tk_i64)1 << level;
  const tk_u32 lane = TK_THREAD % 32, warp = TK_THREAD / 32, warps = TK_THREADS / 32;

  tk_u64 n0 = (tk_u64)(leaf - a.first_leaf + (b << level) + warp);
{{- range $axis := inner .Rank}}
  tk_u64 n{{$axis}} = n0 % (tk_u64)a.count[{{$axis}}];
  n0 /= (tk_u64)a.count[{{$axis}}];
{{- end}}

  for (tk_i64 done = 0; done < leaves; done += warps) {
    tk_value total = tk_identity();
    if (done + warp < leaves) {
{{- range $axis := $last}}
      tk_i64 i{{$axis}} = a.lo[{{$axis}}] + (tk_i64)n{{$axis}};
{{- end}}
      tk_i64 start = (a.lo[{{$last}}] & -{{.LeafLen}}) + (tk_i64)n{{$last}} * {{.LeafLen}};
      tk_i32 x = (tk_i32)tk_max_i64(a.lo[{{$last}}] - start, 0), end = (tk_i32)tk_min_i64(a.hi[{{$last}}] - start, {{.LeafLen}});
      x += (lane - x) % 32;
{{- if not .Fast}}
      if (a.checker && ((x{{range $axis := $last}} ^ i{{$axis}}{{end}} ^ (a.checker - 1)) & 1)) end = 0;
{{- else if gt .Unroll 1}}
#pragma unroll 1
      for (; x + 32 * ({{.Unroll}} - 1) < end; x += 32 * {{.Unroll}}) {
{{- range $item := .Unroll}}
        tk_visit(&env{{range $axis := $last}}, i{{$axis}}{{end}}, start + x + 32 * {{$item}}, &total);
{{- end}}
      }
{{- end}}
#pragma unroll 1
      for (; x < end; x += 32) tk_visit(&env{{range $axis := $last}}, i{{$axis}}{{end}}, start + x, &total);
    }
{{- range $axis := inner .Rank}}
    n{{$axis}} += (tk_u64)a.advance[{{$axis}}];
    if (n{{$axis}} >= (tk_u64)a.count[{{$axis}}]) n{{$axis}} -= (tk_u64)a.count[{{$axis}}], n{{sub $axis 1}}++;
{{- end}}
    n0 += (tk_u64)a.advance[0];

    TK_BARRIER(LOCAL); /* thread 0 has read the round before */
    lanes[TK_THREAD] = total;
{{- range $h := halves}}
    TK_BARRIER(LOCAL);
    if (lane < {{$h}}) lanes[TK_THREAD] = tk_join(lanes[TK_THREAD], lanes[TK_THREAD + {{$h}}]);
{{- end}}
    TK_BARRIER(LOCAL);
    for (tk_u32 w = 0; TK_THREAD == 0 && w < warps && done + w < leaves; w++) {
      tk_value node = lanes[32 * w];
      tk_u32 height = 0;
      for (; (done + w) >> height & 1; height++) node = tk_join(waiting[height], node);
      waiting[height] = node;
    }
  }
  if (TK_THREAD == 0) nodes[TK_BLOCK] = waiting[level];
{{- end}}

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
{{- if .Located}}
  { /* the side that loses gives up its position */
    const tk_{{.Type}} l = left.r{{.N}}, r = right.r{{.N}}, best = tk_{{.Op}}_{{.Type}}(l, r);
{{- if .Float}}
    if (l == l && tk_bits_{{.Type}}(l) != tk_bits_{{.Type}}(best)) left.r{{add .N 1}} = right.r{{add .N 1}};
    if (r == r && tk_bits_{{.Type}}(r) != tk_bits_{{.Type}}(best)) right.r{{add .N 1}} = left.r{{add .N 1}};
{{- else}}
    if (l != best) left.r{{add .N 1}} = right.r{{add .N 1}};
    if (r != best) right.r{{add .N 1}} = left.r{{add .N 1}};
{{- end}}
  }
{{- end}}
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

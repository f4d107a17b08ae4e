{{/* Results that pass from launch to launch. They are 32-bit values that follow the fault word. */}}

{{/* The function that a unit's entry point calls on its copy of the parameters. */}}
{{define "load carried"}}
TK_FN void {{.Name}}_load_({{.Name}}_params_ *p, TK_GLOBAL const tk_u32 *values) {
{{- range $i, $part := .Loads}}
  if (p->load[{{$i}}])
    p->word[{{.N}}] = (p->word[{{.N}}] & ~((tk_u64)0xffffffffu << {{.Shift}})) | (tk_u64)values[p->load[{{$i}}]] << {{.Shift}};
{{- end}}
}
{{end}}

{{/* The entry point that ends a reduction in tk_gather's place. */}}
{{define "store results"}}
typedef struct {
  tk_u32 whole, smaller; /* the nodes of full size, and those of falling sizes after them */
  tk_u32 to[{{len .Stores}}];
} tk_store_args;

/* One block joins all the nodes of a call. A node with no right sibling rises as it is, so
 * the smaller ones, joined from the right, make one more node of full size. */
TK_ENTRY tk_store(const tk_store_args a, TK_GLOBAL tk_u32 *values, TK_GLOBAL tk_value *nodes) {
  for (tk_u32 i = a.whole + a.smaller - 1; TK_THREAD == 0 && i > a.whole; i--) nodes[i - 1] = tk_join(nodes[i - 1], nodes[i]);
  TK_BARRIER(GLOBAL);
  const tk_u32 count = a.whole + (a.smaller > 0);
  for (tk_u32 h = 1; h < count; h *= 2) {
    for (tk_u32 i = 2 * h * TK_THREAD; i + h < count; i += 2 * h * TK_THREADS) nodes[i] = tk_join(nodes[i], nodes[i + h]);
    TK_BARRIER(GLOBAL);
  }
  if (TK_THREAD == 0) {
{{- range $i, $part := .Stores}}{{with index $.Results .N}}
    values[a.to[{{$i}}]] = (tk_u32)({{if .Float}}tk_bits_{{.Type}}{{else}}(tk_u{{.Bits}}){{end}}(nodes[0].r{{.N}}) >> {{$part.Shift}});
{{- end}}{{end}}
  }
}
{{end}}

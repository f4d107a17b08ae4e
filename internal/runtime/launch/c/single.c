{{/* The program of one kernel. */}}
{{- template "types" .}}
{{- template "functions" .}}

typedef struct {
  tk_i64 lo[{{.Rank}}], hi[{{.Rank}}], checker;
{{- if .Ordered}}
  tk_i64 first_leaf, end_leaf, level; /* a block joins at most 1 << level leaves */
  tk_i64 spread;                      /* log2 of the warps that share a leaf: 0, or all of a block's */
  tk_i64 count[{{.Rank}}];            /* leaves along each axis */
  tk_i64 advance[{{.Rank}}];          /* the leaves in a block's round, as a position among them */
{{- else}}
  tk_i64 items, tiles, skew;
  tk_i64 count[{{.Rank}}];            /* points along each axis */
  tk_i64 shift[{{.Rank}}];            /* log2 of a tile's threads along it */
  struct { tk_u32 by, magic, shift, unused; } divide[{{.Rank}}]; /* by the tiles along it */
{{- end}}
  {{.Name}}_params_ p;
} tk_args;

{{if .Results}}{{template "values" .}}{{end}}
{{- if .Stores}}{{template "store results" .}}{{end}}
{{- if .Ordered}}{{template "fold"}}{{end}}

{{/* tk_fast may load ahead of its stores, so no written array may share a buffer
with another. It calls the narrow point function, if there is one. tk_any takes the
jobs that break either's conditions, and the checkered ones. Naming the largest
block lets the compiler spend 64 registers, and so start all of a light kernel's
loads before it waits for one. */}}
{{- range .Entries}}
{{- $point := printf "%s_point" .Name}}{{if and .Fast .Narrow}}{{$point = printf "%s_narrow_point" .Name}}{{end}}
#undef tk_term
#undef tk_visit
{{- if .Results}}
TK_FN tk_value {{.Entry}}_term({{.Name}}_env_ *env{{range $axis := .Rank}}, tk_i64 i{{$axis}}{{end}}) {
  tk_value v = tk_identity();
  {{$point}}(env, {{indices .Rank}}{{range .Results}}, &v.r{{.N}}{{end}});
  return v;
}
#define tk_term {{.Entry}}_term
#define tk_visit(env, {{indices .Rank}}, total) (*(total) = tk_join(*(total), tk_term(env, {{indices .Rank}})))
{{- else}}
#define tk_visit {{$point}}
{{- end}}

{{if and .Fast (ge .Unroll 4)}}TK_ENTRY_UP_TO(1024){{else}}TK_ENTRY{{end}} {{.Entry}}({{template "args" .}}, TK_GLOBAL tk_u32 *fault
    {{- if .Results}}, TK_GLOBAL tk_value *nodes{{end}}
    {{- $fast := .Fast}}
    {{- range .Arrays}},
    TK_GLOBAL {{.Type}} *{{if and $fast (not .Bins)}}TK_RESTRICT {{end}}data_{{.N}}{{end}}) {
{{- if .Spill}}
  const tk_args a = *spilled;
{{- end}}
  {{.Name}}_env_ env;
  env.p = a.p;
{{- if .Loads}}
  {{.Name}}_load_(&env.p, fault);
{{- end}}
  env.fault = 0;
{{- range .Arrays}}
  env.data_{{.N}} = data_{{.N}};
{{- end}}
{{- template "clear bins" .}}
{{if .Ordered}}{{template "leaves" .}}{{else}}{{template "tiles" .}}{{end}}
{{- template "flush bins" .}}
  tk_report(fault, (tk_u32)a.p.first_site, env.fault);
}
{{end}}

{{- define "args"}}{{if .Spill}}TK_GLOBAL const tk_args *spilled{{else}}const tk_args a{{end}}{{end}}

{{- define "start of single.c"}}{{if .ScopedAtomics -}}
/* The prelude adds to bins with atom_add and atom_cmpxchg, which here need be atomic only within a block. */
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#undef atom_add
#define atom_add(word, d) \
  atomic_fetch_add_explicit((volatile __global atomic_ulong *)(word), d, memory_order_relaxed, memory_scope_device)
#undef atom_cmpxchg
#define atom_cmpxchg tk_compare_exchange
static inline ulong tk_compare_exchange(volatile __global ulong *word, ulong old, ulong v) {
  atomic_compare_exchange_strong_explicit((volatile __global atomic_ulong *)word, &old, v,
                                          memory_order_relaxed, memory_order_relaxed, memory_scope_device);
  return old;
}
{{end}}{{end}}
{{with .Settle}}{{template "settle bins" .}}{{end}}

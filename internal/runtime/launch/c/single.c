{{/* The program of one kernel. */}}
{{- template "types" .}}
{{- template "functions" .}}

typedef struct {
  tk_i64 lo[{{.Rank}}], hi[{{.Rank}}], checker;
{{- if .Ordered}}
  tk_i64 first_leaf, end_leaf, level; /* a block joins at most 1 << level leaves */
  tk_i64 count[{{.Rank}}];            /* leaves along each axis */
  tk_i64 advance[{{.Rank}}];          /* a block's number of warps, as a position among them */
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

TK_FN void tk_visit({{.Name}}_env_ *env{{range $axis := .Rank}}, tk_i64 i{{$axis}}{{end}}{{if .Results}}, tk_value *total{{end}}) {
{{- if .Results}}
  tk_value v = tk_identity();
  {{.Name}}_point(env, {{indices .Rank}}{{range .Results}}, &v.r{{.N}}{{end}});
  *total = tk_join(*total, v);
{{- else}}
  {{.Name}}_point(env, {{indices .Rank}});
{{- end}}
}

{{/* tk_fast may load ahead of its stores, so no written array may share a buffer
with another. tk_any takes those jobs, and the checkered ones. Naming the largest
block lets the compiler spend 64 registers, and so start all of a light kernel's
loads before it waits for one. */}}
{{- range .Entries}}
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
{{- if .Tally}}
  TK_SHARED tk_u32 tally[2 * {{.Tally}}];
  env.tally = tally;
  for (tk_u32 i = TK_THREAD; i < 2 * {{.Tally}}; i += TK_THREADS) tally[i] = 0;
  TK_BARRIER(LOCAL);
{{- end}}
{{if .Ordered}}{{template "leaves" .}}{{else}}{{template "tiles" .}}{{end}}
{{- if .Tally}}
  TK_BARRIER(LOCAL);
  for (tk_u32 i = TK_THREAD; i < {{.TallyBins}}; i += TK_THREADS) {
    tk_u64 sum;
{{- range .Arrays}}{{if .Tallied}}
    sum = tally[{{.TallyAt}} + i] | (tk_u64)tally[{{$.Tally}} + {{.TallyAt}} + i] << 32;
    if (sum) tk_bin_int(data_{{.N}} + (a.p.offset_{{.N}} + i), (tk_i64)sum);
{{- end}}{{end}}
  }
{{- end}}
  tk_report(fault, (tk_u32)a.p.first_site, env.fault);
}
{{end}}

{{- define "args"}}{{if .Spill}}TK_GLOBAL const tk_args *spilled{{else}}const tk_args a{{end}}{{end}}

{{- define "start of single.c"}}{{if .ScopedAtomics -}}
/* The prelude adds to bins with atom_add, which here need be atomic only within a block. */
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#undef atom_add
#define atom_add(word, d) \
  atomic_fetch_add_explicit((volatile __global atomic_ulong *)(word), d, memory_order_relaxed, memory_scope_device)
{{end}}{{end}}

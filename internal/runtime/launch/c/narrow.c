{{/* A kernel's narrow point function, with the macros that abi.Narrow asks for. */}}
{{define "narrow"}}
#ifndef TK_WRAP /* a fused program has several units */
/* Below zero, an unsigned difference is larger than what it came from. */
TK_FN tk_i32 tk_wrap(tk_u32 x, tk_u32 n) { return (tk_i32)tk_min_u32(tk_min_u32(x, x - n), x - 2 * n); }
#define TK_WRAP tk_wrap
#endif
{{- range $a := .Arrays}}{{if not (or .Bins .Window)}}
#undef TK_AT_{{.N}}
#define TK_AT_{{.N}}({{indices .Rank}}) \
  (tk_env->data_{{.N}}[(tk_i32)tk_env->p.offset_{{.N}}{{range $axis := sub .Rank 1}} + (tk_i32)(i{{$axis}}) * (tk_i32)tk_env->p.stride_{{$a.N}}[{{$axis}}]{{end}} + (tk_i32)(i{{sub .Rank 1}})])
{{- end}}{{end}}
{{.Narrow}}
{{- end}}

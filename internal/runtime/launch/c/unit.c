{{/* One kernel's own source, with the macros that abi.Kernel.Source asks for. */}}

{{define "types"}}
#define TK_NAME(x) {{.Name}}_##x
{{.Types}}
#undef TK_NAME

typedef struct {
  tk_i64 first_site;
{{- range .Arrays}}
  tk_i64 offset_{{.N}}, len_{{.N}}[{{.Rank}}]{{if gt .Rank 1}}, stride_{{.N}}[{{.Rank}} - 1]{{end}};
{{- end}}
{{- if .Words}}
  tk_u64 word[{{.Words}}];
{{- end}}
{{- if .Loads}}
  tk_u32 load[({{len .Loads}} + 1) / 2 * 2];
{{- end}}
} {{.Name}}_params_;
{{if .Loads}}{{template "load carried" .}}{{end}}
{{end}}

{{define "functions"}}
typedef struct {
  {{.Name}}_params_ p;
  tk_u32 fault;
{{- if .Windowed}}
  tk_i64 centre[3];
  tk_i32 period[3];
{{- end}}
{{- range .Arrays}}
{{- if .Window}}
  {{.Type}} window_{{.N}}{{range .Window}}[{{.Len}}]{{end}}{{if .Targets}}, taken_{{.N}}{{end}};
{{- else}}
  TK_GLOBAL {{.Type}} *data_{{.N}};
{{- end}}
{{- end}}
{{- if .Tally}}
  TK_IN_SHARED tk_u32 *tally;
{{- end}}
{{- if .Slots}}
  TK_IN_SHARED tk_u32 *slots;
{{- end}}
} {{.Name}}_env_;
{{- template "windows" .}}

{{- template "bin functions" .}}

#define TK_NAME(x) {{.Name}}_##x
#define TK_ENV {{.Name}}_env_ *tk_env
#define TK_PASS tk_env
#define TK_WORD(w) (tk_env->p.word[w])
#define TK_FAULT(site) (tk_env->fault = tk_env->fault ? tk_env->fault : (site) + 1)
{{- range $a := .Arrays}}
#define TK_LEN_{{.N}}(axis) (tk_env->p.len_{{.N}}[axis])
{{- if not .Window}}
#define TK_AT_{{.N}}({{indices .Rank}}) \
  (tk_env->data_{{.N}}[(tk_env->p.offset_{{.N}}{{range $axis := sub .Rank 1}} + (i{{$axis}}) * tk_env->p.stride_{{$a.N}}[{{$axis}}]{{end}} + (i{{sub .Rank 1}})){{if gt .BinWords 1}} * {{.BinWords}}{{end}}])
{{- end}}
{{- end}}
{{.Functions}}
{{- if .Narrow}}{{template "narrow" .}}{{end}}
#undef TK_NAME
#undef TK_ENV
#undef tk_bin_int
#undef tk_bin_f32
#undef tk_bin_f64
{{- template "end of windows" .}}
{{- range .Arrays}}
#undef TK_LEN_{{.N}}
#undef TK_AT_{{.N}}
{{- end}}
{{end}}

{{/* How the point function of a fused unit finds an element in its windows. */}}

{{define "windows"}}
{{- range $a := .Arrays}}{{if .Window}}
{{range $axis, $w := .Window}}
TK_FN tk_i64 {{$.Name}}_cell_{{$a.N}}_{{$axis}}_({{$.Name}}_env_ *env, tk_i64 i) {
{{- if lt .Along 0}}
  return i;
{{- else if .Wraps}}
  return tk_nearest((tk_i32)(i - env->centre[{{.Along}}]), env->period[{{.Along}}]) - ({{.Lo}});
{{- else}}
  return i - env->centre[{{.Along}}] - ({{.Lo}});
{{- end}}
}
{{- end}}
#define TK_CELL_{{.N}}(axis, env, i) {{$.Name}}_cell_{{.N}}_##axis##_(env, i)

{{- if .Choices}}

TK_FN {{.Type}} {{$.Name}}_choose_{{.N}}_({{$.Name}}_env_ *env{{template "find cell" .}}
  {{.Type}} found = env->window_{{.N}}{{template "subscripts" index .Choices 0}}, next;
{{- range slice .Choices 1}}
  next = env->window_{{$a.N}}{{template "subscripts" .}};
  if ({{template "is cell" .}}) found = next;
{{- end}}
  return found;
}
#define TK_AT_{{.N}}({{indices .Rank}}) {{$.Name}}_choose_{{.N}}_(tk_env, {{indices .Rank}})
{{- else}}
#define TK_AT_{{.N}}({{indices .Rank}}) (tk_env->window_{{.N}}{{range $axis := .Rank}}[TK_CELL_{{$a.N}}({{$axis}}, tk_env, i{{$axis}})]{{end}})
{{- end}}

{{- if .Targets}}

/* A store may change part of an element, so it works on a copy, which then goes back. */
TK_FN void {{$.Name}}_take_{{.N}}_({{$.Name}}_env_ *env{{template "find cell" .}}
  {{.Type}} found = env->window_{{.N}}{{template "subscripts" index .Targets 0}}, next;
{{- range slice .Targets 1}}
  next = env->window_{{$a.N}}{{template "subscripts" .}};
  if ({{template "is cell" .}}) found = next;
{{- end}}
  env->taken_{{.N}} = found;
}

TK_FN void {{$.Name}}_return_{{.N}}_({{$.Name}}_env_ *env{{template "find cell" .}}
  const {{.Type}} changed = env->taken_{{.N}};
  {{.Type}} next;
{{- range .Targets}}
  next = env->window_{{$a.N}}{{template "subscripts" .}};
  if ({{template "is cell" .}}) next = changed;
  env->window_{{$a.N}}{{template "subscripts" .}} = next;
{{- end}}
}

/* The assignment that follows is the body of this loop, which runs once. */
#define TK_PUT_{{.N}}({{indices .Rank}}) \
  for (bool tk_once = ({{$.Name}}_take_{{.N}}_(tk_env, {{indices .Rank}}), true); tk_once; \
       {{$.Name}}_return_{{.N}}_(tk_env, {{indices .Rank}}), tk_once = false) tk_env->taken_{{.N}}
{{- end}}
{{- end}}{{end}}
{{- end}}

{{define "end of windows"}}
{{- range .Arrays}}{{if .Window}}
#undef TK_CELL_{{.N}}
#undef TK_PUT_{{.N}}
{{- end}}{{end}}
{{- end}}

{{define "find cell"}}{{range $axis := .Rank}}, tk_i64 i{{$axis}}{{end}}) {
{{- range $axis := .Rank}}
  const tk_i32 cell{{$axis}} = (tk_i32)TK_CELL_{{$.N}}({{$axis}}, env, i{{$axis}});
{{- end}}
{{- end}}

{{define "subscripts"}}{{range .At}}[{{.}}]{{end}}{{end}}

{{define "is cell"}}1{{range .Axes}} & (cell{{.}} == {{index $.At .}}){{end}}{{end}}

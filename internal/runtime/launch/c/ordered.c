{{/* The program that takes an ordered kernel's points in order; see schedule.go. */}}
{{- template "types" .}}
{{- template "functions" .}}

typedef struct {
  tk_i64 lo[{{.Rank}}], count[{{.Rank}}], checker;
  tk_i64 reverse, threaded; /* a bit for each axis */
  tk_i64 threads, points, run, rounds, skew, delay;
  {{.Name}}_params_ p;
} tk_args;

{{if .Results}}{{template "values" .}}{{end}}

#define TK_THREADED(axis) (a.threaded >> axis & 1)

/* tk_take removes the last digit of a number, in the given base, and returns it. */
TK_FN tk_u64 tk_take(tk_u64 *number, tk_u64 base) {
  const tk_u64 all = *number;
  *number = all < base ? 0 : all / base;
  return all - *number * base;
}

/* With a float sum, terms takes the results of each point. Otherwise it has each thread's so far. */
TK_ENTRY tk_in_order({{template "args" .}}, TK_GLOBAL tk_u32 *fault, tk_i64 first_block, tk_i64 first_round
    {{- if .Results}}, TK_GLOBAL tk_value *terms{{end}}
    {{- range .Arrays}},
    TK_GLOBAL {{.Type}} *data_{{.N}}{{end}}) {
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

  const tk_i64 block = first_block + TK_BLOCK, thread = block * TK_THREADS + TK_THREAD;
  const bool working = thread < a.threads;
  const tk_i64 done_before = (first_round - a.delay * block - a.skew * thread) * a.run;

  /* Along each axis, n counts turns in loop order. */
  tk_u64 own = (tk_u64)thread;
{{- range $axis := .LastFirst}}
  const tk_u64 own{{$axis}} = TK_THREADED({{$axis}}) ? tk_take(&own, (tk_u64)a.count[{{$axis}}]) : 0;
{{- end}}
{{- if and .Results (not .Ordered)}}
  tk_value total = tk_identity();
  if (working && done_before > 0) total = terms[thread];
{{- end}}

#pragma unroll 1
  for (tk_i64 r = 0; r < a.rounds; r++) {
    const tk_i64 done = done_before + r * a.run;
    if (working && done >= 0 && done < a.points) {
      tk_u64 rest = (tk_u64)done;
{{- range $axis := .LastFirst}}
      tk_i64 n{{$axis}} = (tk_i64)(TK_THREADED({{$axis}}) ? own{{$axis}} : tk_take(&rest, (tk_u64)a.count[{{$axis}}]));
{{- end}}
#pragma unroll 1
      for (tk_i64 left = tk_min_i64(a.run, a.points - done); left > 0; left--) {
        tk_i64 at = 0; /* the point's number in the box */
{{- range $axis := .Rank}}
        const tk_i64 from_lo{{$axis}} = a.reverse >> {{$axis}} & 1 ? a.count[{{$axis}}] - 1 - n{{$axis}} : n{{$axis}};
        const tk_i64 i{{$axis}} = a.lo[{{$axis}}] + from_lo{{$axis}};
        at = at * a.count[{{$axis}}] + from_lo{{$axis}};
{{- end}}
        if (!a.checker || !(({{range $axis := .Rank}}i{{$axis}} ^ {{end}}(a.checker - 1)) & 1)) {
{{- if .Results}}
          tk_value v = tk_identity();
{{- end}}
          {{.Name}}_point(&env, {{indices .Rank}}{{range .Results}}, &v.r{{.N}}{{end}});
{{- if .Ordered}}
          terms[at] = v;
{{- else if .Results}}
          total = tk_join(total, v);
{{- end}}
        }
{{- range $axis := .LastFirst}}
        if (!TK_THREADED({{$axis}})) {
          if (++n{{$axis}} < a.count[{{$axis}}]) continue;
          n{{$axis}} = 0;
        }
{{- end}}
      }
    }
    TK_BARRIER(GLOBAL);
  }
{{- if and .Results (not .Ordered)}}
  if (working) terms[thread] = total;
{{- end}}
  tk_report(fault, (tk_u32)a.p.first_site, env.fault);
}

{{- define "start of ordered.c"}}{{template "start of single.c" .}}{{end}}

{{/* The two parts of the source of a kernel whose results are the elements of an array. */}}
{{- define "types of terms"}}
typedef struct {
{{- range .Results}}
  tk_{{.Type}} r{{.N}};
{{- end}}
} TK_NAME(elem_0);
{{end}}

{{- define "point of terms"}}
TK_FN void TK_NAME(point)(TK_ENV{{range $axis := .Rank}}, tk_i64 i{{$axis}}{{end}}{{range .Results}}, tk_{{.Type}} *r{{.N}}{{end}}) {
{{- range .Results}}
  *r{{.N}} = TK_AT_0({{indices $.Rank}}).r{{.N}};
{{- end}}
}
{{end}}

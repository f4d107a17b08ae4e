{{/* The body of a kernel whose points may be grouped in any way.

Neighbouring threads take neighbouring points of the last axis. A thread's own
items follow the first axis, so that unrolled points share their loads; at
rank 1 they lie a warp apart. */}}
{{define "tiles"}}
{{- $last := sub .Rank 1}}
{{- $step := 1}}{{if eq .Rank 1}}{{$step = 32}}{{end}}
{{- $bits := 64}}{{if and .Fast .Narrow}}{{$bits = 32}}{{end}}
  typedef tk_i{{$bits}} tk_index;
{{- if .Results}}
  tk_value total = tk_identity();
{{- end}}
{{- if .Persistent}}
  for (tk_u32 tile = TK_BLOCK; tile < (tk_u32)a.tiles; tile += TK_BLOCKS) {
{{- else}}
  {
    tk_u32 tile = TK_BLOCK;
{{- end}}
    tk_u32 b = tile, t = TK_THREAD;
    bool inside = true;
{{- range $axis := inner .Rank}}
    tk_u32 rest{{$axis}} = (tk_u32)((tk_u64)b * a.divide[{{$axis}}].magic >> a.divide[{{$axis}}].shift);
    tk_index n{{$axis}} = (tk_index)(b - rest{{$axis}} * a.divide[{{$axis}}].by) << (tk_u32)a.shift[{{$axis}}];
    n{{$axis}} += (tk_index)(t & ((1u << (tk_u32)a.shift[{{$axis}}]) - 1)){{if eq $axis $last}} - (tk_index)a.skew{{end}};
    inside &= (tk_u{{$bits}})n{{$axis}} < (tk_u{{$bits}})a.count[{{$axis}}];
    b = rest{{$axis}};
    t >>= (tk_u32)a.shift[{{$axis}}];
{{- end}}
    tk_index n0 = ((tk_index)b << (tk_u32)a.shift[0]) + (tk_index)t;
{{- if and .Fast .OneItem}}
    if (inside && n0 < (tk_index)a.count[0]) {
      tk_visit(&env{{range $axis := .Rank}}, (tk_index)a.lo[{{$axis}}] + n{{$axis}}{{end}});
    }
{{- else}}
    n0 = (n0 & -{{$step}}) * (tk_index)(tk_u32)a.items + (n0 & ({{$step}} - 1));
    tk_index end = inside ? tk_min_i{{$bits}}(n0 + {{$step}} * (tk_index)a.items, (tk_index)a.count[0]) : 0;
{{- if .Fast}}
{{- range $axis := inner .Rank}}
    tk_index i{{$axis}} = (tk_index)a.lo[{{$axis}}] + n{{$axis}};
{{- end}}
{{- if gt .Unroll 1}}
#pragma unroll 1
    for (; n0 + {{$step}} * ({{.Unroll}} - 1) < end; n0 += {{$step}} * {{.Unroll}}) {
      tk_index i0 = (tk_index)a.lo[0] + n0;
{{- range $item := .Unroll}}
      tk_visit(&env, i0 + {{$step}} * {{$item}}{{range $axis := $last}}, i{{add $axis 1}}{{end}}{{if $.Results}}, &total{{end}});
{{- end}}
    }
{{- end}}
{{- end}}
#pragma unroll 1
    for (; n0 < end; n0 += {{$step}}) {
{{- if .Fast}}
      tk_index i0 = (tk_index)a.lo[0] + n0;
{{- else}}
{{- range $axis := .Rank}}
      tk_index i{{$axis}} = (tk_index)a.lo[{{$axis}}] + n{{$axis}};
{{- end}}
      if (a.checker) { /* the last axis is counted in pairs */
        tk_index n = 2 * n{{$last}} + (((tk_index)a.lo[{{$last}}]{{range $axis := $last}} ^ i{{$axis}}{{end}} ^ (a.checker - 1)) & 1);
        if (n >= (tk_index)a.hi[{{$last}}] - (tk_index)a.lo[{{$last}}]) continue;
        i{{$last}} = (tk_index)a.lo[{{$last}}] + n;
      }
{{- end}}
      tk_visit(&env, {{indices .Rank}}{{if .Results}}, &total{{end}});
    }
{{- end}}
  }
{{- if .Results}}

  TK_SHARED tk_value lanes[{{.MaxThreads}}];
  lanes[TK_THREAD] = total;
  for (tk_u32 h = TK_THREADS / 2; h > 0; h /= 2) {
    TK_BARRIER(LOCAL);
    if (TK_THREAD < h) lanes[TK_THREAD] = tk_join(lanes[TK_THREAD], lanes[TK_THREAD + h]);
  }
  if (TK_THREAD == 0) nodes[TK_BLOCK] = lanes[0];
{{- end}}
{{- end}}

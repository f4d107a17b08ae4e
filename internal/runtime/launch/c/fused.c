{{/* The program of several jobs in one launch; pipeline.go has the scheme. The
axes are z, y and x, and at rank 2 y is always 0. */}}
{{- range .Units}}{{template "types" .}}{{template "functions" .}}{{end}}

typedef struct { tk_i32 lo, hi; } tk_range;
typedef struct { tk_range z, y, x; } tk_region;
typedef struct { tk_i64 offset, z, y; } tk_layout;
typedef {{if .Wide}}tk_u64{{else}}tk_u32{{end}} tk_mask; /* a bit for each value and row of the thread */

typedef struct {
  tk_layout layout[{{len .Buffers}}];
{{- range .Values}}
{{- if .Borders}}
  tk_i64 border_shift_{{.N}}[2];
  tk_range untouched_{{.N}};
{{- else if .Halos}}
  tk_i64 halos_{{.N}}, halo_cells_{{.N}};
{{- end}}
{{- end}}
  tk_region hull;
  tk_u32 chunk, tiles_y, tiles_x, unused;
  struct { tk_region box, need; tk_range dead; } value[{{len .Values}}];
{{- range .Units}}
  {{.Name}}_params_ {{.Name}};
{{- end}}
} tk_args;

enum {
  TK_WIDTH = {{.Width}}, TK_HEIGHT = {{.Height}}, TK_ITEMS = {{.Items}},
  /* The margins round a block's core. */
  TK_Z0 = {{index .Margin 0 0}}, TK_Z1 = {{index .Margin 0 1}},
  TK_Y0 = {{index .Margin 1 0}}, TK_Y1 = {{index .Margin 1 1}},
  TK_X0 = {{index .Margin 2 0}}, TK_X1 = {{index .Margin 2 1}}
};

/* Each kernel has its own type for one array's elements. */
#define TK_MOVE(To, to, From, from) { union { From f; To t; } bits; bits.f = from; to = bits.t; }
#define TK_BIT(n) ((tk_mask)1 << (n))
#define TK_ROWS(n) ((TK_BIT(TK_ITEMS) - 1) << (n))

TK_FN bool tk_between(tk_i32 i, tk_i32 lo, tk_i32 hi) { return (i >= lo) & (i < hi); }
TK_FN bool tk_in(tk_i32 i, tk_range r) { return tk_between(i, r.lo, r.hi); }
TK_FN tk_i64 tk_element(tk_layout l, tk_i32 z, tk_i32 y, tk_i32 x) { return l.offset + z * l.z + y * l.y + x; }

/* tk_block returns the cells that this block loads: its core and the margins. */
TK_FN tk_region tk_block(tk_region hull, tk_u32 chunk, tk_u32 tiles_y, tk_u32 tiles_x) {
  tk_region b;
  b.x.lo = hull.x.lo + (tk_i32)(TK_BLOCK % tiles_x) * (TK_WIDTH - TK_X0 - TK_X1) - TK_X0;
  b.y.lo = hull.y.lo + (tk_i32)(TK_BLOCK / tiles_x % tiles_y) * (TK_HEIGHT - TK_Y0 - TK_Y1) - TK_Y0;
  b.z.lo = hull.z.lo + (tk_i32)(TK_BLOCK / tiles_x / tiles_y * chunk) - TK_Z0;
  b.x.hi = b.x.lo + TK_WIDTH;
  b.y.hi = b.y.lo + TK_HEIGHT;
  b.z.hi = tk_min_i32(b.z.lo + TK_Z0 + (tk_i32)chunk, hull.z.hi) + TK_Z1;
  return b;
}

{{- define "fused parameters"}}({{template "args" .}}, TK_GLOBAL tk_u32 *fault, TK_GLOBAL tk_u64 *TK_RESTRICT snapshot
  {{- range $n, $type := .Buffers}},
    TK_GLOBAL {{$type}} *TK_RESTRICT buffer_{{$n}}{{end}}
  {{- range $u := .Units}}{{range .Arrays}}{{if not .Window}},
    TK_GLOBAL {{.Type}} *TK_RESTRICT {{$u.Name}}_data_{{.N}}{{end}}{{end}}{{end}}) {
{{- if .Spill}}
  const tk_args a = *spilled;
{{- end}}
  const tk_region block = tk_block(a.hull, a.chunk, a.tiles_y, a.tiles_x);
{{- end}}

{{- if .Saves}}

/* tk_halo numbers the cells round a rank-2 block's core, given their row and
 * column in the block: the rows before, the rows after, then the sides. It is
 * negative in the core. */
TK_FN tk_i64 tk_halo(tk_i32 row, tk_i32 rows, tk_i32 column) {
  if (row < TK_Z0) return row * TK_WIDTH + column;
  if (row >= rows - TK_Z1) return (row - rows + TK_Z1 + TK_Z0) * TK_WIDTH + column;
  if (tk_between(column, TK_X0, TK_WIDTH - TK_X1)) return -1;
  if (column >= TK_X0) column -= TK_WIDTH - TK_X0 - TK_X1;
  return (TK_Z0 + TK_Z1) * TK_WIDTH + (tk_i64)(row - TK_Z0) * (TK_X0 + TK_X1) + column;
}

TK_ENTRY_OF({{.Threads}}, 1) tk_save{{template "fused parameters" .}}
  const tk_i32 rows = block.z.hi - block.z.lo;
  const tk_i64 ends = (TK_Z0 + TK_Z1) * TK_WIDTH, side = tk_max_i32(TK_X0 + TK_X1, 1);
  for (tk_i64 cell = TK_THREAD; cell < ends + (tk_i64)(rows - TK_Z0 - TK_Z1) * (TK_X0 + TK_X1); cell += {{.Threads}}) {
    tk_i32 row, column;
    if (cell < ends) {
      row = (tk_i32)cell / TK_WIDTH, column = (tk_i32)cell % TK_WIDTH;
      if (row >= TK_Z0) row += rows - TK_Z0 - TK_Z1;
    } else {
      row = (tk_i32)((cell - ends) / side) + TK_Z0, column = (tk_i32)((cell - ends) % side);
      if (column >= TK_X0) column += TK_WIDTH - TK_X0 - TK_X1;
    }
    const tk_i32 z = block.z.lo + row, x = block.x.lo + column;
{{- range .Values}}{{if .Halos}}
    if (tk_in(z, a.value[{{.N}}].need.z) & tk_in(x, a.value[{{.N}}].need.x))
      ((TK_GLOBAL {{.Type}} *)snapshot)[a.halos_{{.N}} + TK_BLOCK * a.halo_cells_{{.N}} + cell] =
          buffer_{{.Buffer}}[tk_element(a.layout[{{.Buffer}}], z, 0, x)];
{{- end}}{{end}}
  }
}
{{- end}}

TK_ENTRY_OF({{.Threads}}, {{.Resident}}) tk_fused{{template "fused parameters" .}}
  const tk_i32 tx = TK_THREAD % TK_WIDTH, ty = TK_HEIGHT > 1 ? TK_THREAD / TK_WIDTH * TK_ITEMS : 0;
  const tk_i32 x = block.x.lo + tx, y = TK_HEIGHT > 1 ? block.y.lo + ty : 0;
{{- range $u := .Units}}
  {{.Name}}_env_ {{.Name}};
  {{.Name}}.p = a.{{.Name}};
{{- if .Loads}}
  {{.Name}}_load_(&{{.Name}}.p, fault);
{{- end}}
  {{.Name}}.fault = 0;
{{- range .Arrays}}{{if not .Window}}
  {{$u.Name}}.data_{{.N}} = {{$u.Name}}_data_{{.N}};
{{- end}}{{end}}
{{- end}}
{{- range .Values}}
  {{.Type}} v{{.N}}[{{.Cells}}] = {0}{{if .Input}}, ahead{{.N}}[TK_ITEMS] = {0}{{end}};
{{- if .Publish}}
  TK_SHARED {{.Type}} plane{{.N}}[TK_WIDTH * TK_HEIGHT + 2 * {{.Pad}}];
{{- end}}
{{- end}}

  /* Within a plane, a cell may be in a value's box, needed by a later stage, and
   * far enough inside the tile for this block to know it. Between the planes of
   * steady, all three hold along z for every value, and no partly dead value is stored. */
  tk_mask boxed = 0, needed = 0, known = 0, core = 0;
  tk_range steady = block.z;
#pragma unroll
  for (tk_i32 r = 0; r < TK_ITEMS; r++) {
    if (tk_between(tx, TK_X0, TK_WIDTH - TK_X1) & tk_between(ty + r, TK_Y0, TK_HEIGHT - TK_Y1)) core |= TK_BIT(r);
{{- range .Values}}
    if (tk_in(x, a.value[{{.N}}].box.x) & tk_in(y + r, a.value[{{.N}}].box.y)) boxed |= TK_BIT({{.Bit}} + r);
    if (tk_in(x, a.value[{{.N}}].need.x) & tk_in(y + r, a.value[{{.N}}].need.y)) needed |= TK_BIT({{.Bit}} + r);
    if (tk_between(tx, {{index .Margin 2 0}}, TK_WIDTH - {{index .Margin 2 1}}) & tk_between(ty + r, {{index .Margin 1 0}}, TK_HEIGHT - {{index .Margin 1 1}})) known |= TK_BIT({{.Bit}} + r);
{{- end}}
  }
  boxed &= known, needed &= known;
{{- range .Values}}
{{- $rows := printf "a.value[%d].box.z" .N}}{{$lag := .Lag}}
{{- if .Input}}{{$rows = printf "a.value[%d].need.z" .N}}{{$lag = -1}}
{{- else if .PartlyDead}}{{$rows = printf "a.value[%d].dead" .N}}{{end}}
  steady.lo = tk_max_i32(steady.lo, tk_max_i32({{$rows}}.lo, block.z.lo + {{index .Margin 0 0}}) + {{$lag}});
  steady.hi = tk_min_i32(steady.hi, tk_min_i32({{$rows}}.hi, block.z.hi - {{index .Margin 0 1}}) + {{$lag}});
{{- if not .Input}}
  if (a.value[{{.N}}].need.z.lo < a.value[{{.N}}].need.z.hi) {
    steady.lo = tk_max_i32(steady.lo, a.value[{{.N}}].need.z.lo + {{$lag}});
    steady.hi = tk_min_i32(steady.hi, a.value[{{.N}}].need.z.hi + {{$lag}});
  }
{{- end}}
{{- end}}

{{- range $b, $_ := .Buffers}}
  tk_i64 at_{{$b}} = tk_element(a.layout[{{$b}}], block.z.lo - 1, y, x);
{{- end}}
#define TK_AT(b, lag, r) (at_##b - (lag) * a.layout[b].z + (r) * a.layout[b].y)

  /* At turn z the inputs' plane z arrives, and the next is sent for. */
#pragma unroll 1
  for (tk_i32 z = block.z.lo - 1; z < block.z.hi - TK_Z1 + {{.Drain}}; z++) {
    tk_mask run = boxed, fetch = needed;
    if (!tk_in(z, steady)) {
{{- range .Values}}
{{- $z := printf "z - %d" .Lag}}{{if .Input}}{{$z = "z + 1"}}{{end}}
      {
        const bool reached = tk_between({{$z}}, block.z.lo + {{index .Margin 0 0}}, block.z.hi - {{index .Margin 0 1}});
        if (!(reached & tk_in({{$z}}, a.value[{{.N}}].box.z))) run &= ~TK_ROWS({{.Bit}});
        if (!(reached & tk_in({{$z}}, a.value[{{.N}}].need.z))) fetch &= ~TK_ROWS({{.Bit}});
      }
{{- end}}
    }
    fetch &= ~run;

{{- range $v := .Values}}
{{range .Ageing}}
    v{{$v.N}}[{{.To}}] = v{{$v.N}}[{{.From}}];
{{- end}}
{{- range .Publish}}
    plane{{$v.N}}[{{$v.Pad}} + ty * TK_WIDTH + tx + {{.To}}] = v{{$v.N}}[{{.From}}];
{{- end}}
#pragma unroll
    for (tk_i32 r = 0; r < TK_ITEMS; r++) {
      const {{.Type}} zero = {0}; /* cheaper than keeping what was there */
{{- if not .Input}}
      v{{.N}}[r] = zero;
    }
{{- else}}
      v{{.N}}[r] = ahead{{.N}}[r];
      ahead{{.N}}[r] = zero;
      TK_GLOBAL {{.Type}} *from = buffer_{{.Buffer}};
      tk_i64 at = TK_AT({{.Buffer}}, -1, r);
{{- if .Borders}}
      if (!tk_in(z + 1, a.untouched_{{.N}})) {
        from = (TK_GLOBAL {{.Type}} *)snapshot;
        at += z + 1 < a.untouched_{{.N}}.lo ? a.border_shift_{{.N}}[0] : a.border_shift_{{.N}}[1];
      }
{{- else if .Halos}}
      const tk_i64 cell = tk_halo(z + 1 - block.z.lo, block.z.hi - block.z.lo, tx);
      if (cell >= 0) {
        from = (TK_GLOBAL {{.Type}} *)snapshot;
        at = a.halos_{{.N}} + TK_BLOCK * a.halo_cells_{{.N}} + cell;
      }
{{- end}}
      if (fetch & TK_BIT({{.Bit}} + r)) ahead{{.N}}[r] = from[at];
    }
    fetch &= ~TK_ROWS({{.Bit}});
{{- end}}
{{- end}}

    /* Outside its box a value is what memory holds. Loading all now costs one wait, not one a stage. */
    if (fetch) {
#pragma unroll
      for (tk_i32 r = 0; r < TK_ITEMS; r++) {
{{- range .Values}}{{if and .Read (not .Input)}}
        if (fetch & TK_BIT({{.Bit}} + r)) v{{.N}}[r] = buffer_{{.Buffer}}[TK_AT({{.Buffer}}, {{.Lag}}, r)];
{{- end}}{{end}}
      }
    }
    TK_BARRIER(LOCAL);

{{- range $stage := .Stages}}
{{- $u := index $.Units .Unit}}{{$first := index $.Values (index .Out 0)}}
{{range $n := .Receives}}{{$v := index $.Values $n}}{{range $v.Receive}}
    v{{$n}}[{{.To}}] = plane{{$n}}[{{$v.Pad}} + ty * TK_WIDTH + tx + {{.From}}];
{{- end}}{{end}}
{{- range $r, $point := .Points}}
{{- $runs := printf "run & TK_BIT(%d + %d)" $first.Bit $r}}
    {{if not $u.Speculable}}if ({{$runs}}) {{end}}{
      {{$u.Name}}.centre[0] = z - {{$first.Lag}};
{{- if eq $.Rank 3}}
      {{$u.Name}}.centre[1] = y + {{$r}};
{{- end}}
      {{$u.Name}}.centre[{{sub $.Rank 1}}] = x;
{{- range .In}}
      TK_MOVE({{(index $u.Arrays .Array).Type}}, {{$u.Name}}.window_{{.Array}}{{range .At}}[{{.}}]{{end}}, {{(index $.Values .Value).Type}}, v{{.Value}}[{{.Cell}}])
{{- end}}
      const tk_u32 fault_before = {{$u.Name}}.fault;
{{- if $stage.Checker}}
      if (((z - {{$first.Lag}}) ^ (y + {{$r}}) ^ x ^ {{$stage.Checker}}) & 1)
{{- end}}
      {{$u.Name}}_point(&{{$u.Name}}{{range $axis := $.Rank}}, {{$u.Name}}.centre[{{$axis}}]{{end}});
      if (!({{$runs}})) {{$u.Name}}.fault = fault_before;
{{- range .Out}}{{$v := index $.Values .Value}}
      if ({{if and $u.Speculable (not $v.Read)}}1{{else}}{{$runs}}{{end}}) TK_MOVE({{$v.Type}}, v{{$v.N}}[{{.Cell}}], {{(index $u.Arrays .Array).Type}}, {{$u.Name}}.window_{{.Array}}{{range .At}}[{{.}}]{{end}})
{{- end}}
    }
{{- end}}
{{- end}}
{{range .Values}}{{if and .Stored (not .PartlyDead)}}{{template "store" .}}{{end}}{{end}}
    if (!tk_in(z, steady)) {
{{- range .Values}}{{if and .Stored .PartlyDead}}{{template "store" .}}{{end}}{{end}}
    }
{{- range $b, $_ := .Buffers}}
    at_{{$b}} += a.layout[{{$b}}].z;
{{- end}}
    TK_BARRIER(LOCAL);
  }
{{- range .Units}}
  tk_report(fault, (tk_u32)a.{{.Name}}.first_site, {{.Name}}.fault);
{{- end}}
}

{{- define "store"}}
    if (tk_between(z - {{.Lag}}, block.z.lo + TK_Z0, block.z.hi - TK_Z1){{if .PartlyDead}} & !tk_in(z - {{.Lag}}, a.value[{{.N}}].dead){{end}}) {
#pragma unroll
      for (tk_i32 r = 0; r < TK_ITEMS; r++)
        if (run >> {{.Bit}} & core & TK_BIT(r)) buffer_{{.Buffer}}[TK_AT({{.Buffer}}, {{.Lag}}, r)] = v{{.N}}[r];
    }
{{- end}}

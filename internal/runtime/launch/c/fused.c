{{/* The program of several jobs in one launch; pipeline.go has the scheme. The
axes are z, y and x, and at rank 2 y is always 0. */}}

/* tk_nearest takes a distance the short way round a ring. */
TK_FN tk_i32 tk_nearest(tk_i32 d, tk_i32 period) { return d > {{.Reach}} ? d - period : d < -{{.Reach}} ? d + period : d; }
{{range .Units}}{{template "types" .}}{{template "functions" .}}{{end}}
{{- with .Reduction}}{{template "values" .}}{{end}}

typedef struct { tk_i32 lo, hi; } tk_range;
typedef struct { tk_range z, y, x; } tk_region;
typedef struct { tk_i64 offset, component, z, y; } tk_layout;
typedef {{if .Wide}}tk_u64{{else}}tk_u32{{end}} tk_mask; /* a bit for each zone and row of the thread */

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
  tk_region hull, ring;
  tk_u32 chunk, tiles_y, tiles_x, unused;
  struct { tk_region box, load; tk_range dead; } zone[{{len .Zones}}];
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

/* tk_watch is tk_between for an i that grows by one at each turn. It lowers *turns to
 * the number after which the answer changes. */
TK_FN bool tk_watch(tk_i32 i, tk_i32 lo, tk_i32 hi, tk_i32 *turns) {
  if (i < hi) *turns = tk_min_i32(*turns, (i < lo ? lo : hi) - i);
  return tk_between(i, lo, hi);
}
TK_FN bool tk_watch_in(tk_i32 i, tk_range r, tk_i32 *turns) { return tk_watch(i, r.lo, r.hi, turns); }

/* A block's margins may run past the ends of a ring, and then stand for the cells at
 * the other end. tk_on_ring finds those, and so does tk_near_ring within one period. */
TK_FN tk_i32 tk_on_ring(tk_i32 i, tk_range ring) {
  const tk_i32 rest = (i - ring.lo) % (ring.hi - ring.lo);
  return rest + (rest < 0 ? ring.hi : ring.lo);
}
TK_FN tk_i32 tk_near_ring(tk_i32 i, tk_range ring) {
  return i + (i < ring.lo ? ring.hi - ring.lo : i >= ring.hi ? ring.lo - ring.hi : 0);
}
#define TK_Z(i) {{if index .Ring 0}}tk_near_ring(i, a.ring.z){{else}}(i){{end}}
#define TK_Y(i) {{if index .Ring 1}}tk_on_ring(i, a.ring.y){{else}}(i){{end}}
#define TK_X(i) {{if index .Ring 2}}tk_on_ring(i, a.ring.x){{else}}(i){{end}}

/* tk_block returns the cells that this block loads: its core and the margins. */
TK_FN tk_region tk_block(tk_region hull, tk_u32 chunk, tk_u32 tiles_y, tk_u32 tiles_x) {
  tk_region b;
  b.x.lo = hull.x.lo + (tk_i32)(TK_BLOCK % tiles_x) * (TK_WIDTH - TK_X0 - TK_X1) - TK_X0;
  b.y.lo = hull.y.lo + (tk_i32)(TK_BLOCK / tiles_x % tiles_y) * (TK_HEIGHT - TK_Y0 - TK_Y1) - TK_Y0;
  b.z.lo = hull.z.lo + (tk_i32)(TK_BLOCK / tiles_x / tiles_y * chunk) - TK_Z0;
  b.x.hi = tk_min_i32(b.x.lo + TK_WIDTH, hull.x.hi + TK_X1);
  b.y.hi = tk_min_i32(b.y.lo + TK_HEIGHT, hull.y.hi + TK_Y1);
  b.z.hi = tk_min_i32(b.z.lo + TK_Z0 + (tk_i32)chunk, hull.z.hi) + TK_Z1;
  return b;
}

{{- define "fused parameters"}}({{template "args" .}}, TK_GLOBAL tk_u32 *fault, TK_GLOBAL tk_u64 *TK_RESTRICT snapshot
  {{- if .Reduction}}, TK_GLOBAL tk_value *nodes{{end}}
  {{- range $n, $type := .Buffers}},
    TK_GLOBAL {{$type}} *TK_RESTRICT buffer_{{$n}}{{end}}
  {{- range $u := .Units}}{{range .Arrays}}{{if not .Window}},
    TK_GLOBAL {{.Type}} *TK_RESTRICT {{$u.Name}}_data_{{.N}}{{end}}{{end}}{{end}}) {
{{- if .Spill}}
  const tk_args a = *spilled;
{{- end}}
  const tk_region block = tk_block(a.hull, a.chunk, a.tiles_y, a.tiles_x);
  const tk_i32 columns = block.x.hi - block.x.lo;
{{- end}}

{{- if .Saves}}

/* tk_halo numbers the cells round a rank-2 block's core, given their row and
 * column in the block: the rows before, the rows after, then the sides. It is
 * negative in the core. */
TK_FN tk_i64 tk_halo(tk_i32 row, tk_i32 rows, tk_i32 column, tk_i32 columns) {
  if (row < TK_Z0) return row * TK_WIDTH + column;
  if (row >= rows - TK_Z1) return (row - rows + TK_Z1 + TK_Z0) * TK_WIDTH + column;
  if (tk_between(column, TK_X0, columns - TK_X1)) return -1;
  if (column >= TK_X0) column -= columns - TK_X0 - TK_X1;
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
      if (column >= TK_X0) column += columns - TK_X0 - TK_X1;
    }
    if (column >= columns) continue;
    const tk_i32 z = TK_Z(block.z.lo + row), x = TK_X(block.x.lo + column);
{{- range .Values}}{{if .Halos}}
    if (tk_in(z, a.zone[{{.Zone.N}}].load.z) & tk_in(x, a.zone[{{.Zone.N}}].load.x))
      ((TK_GLOBAL {{.Type}} *)snapshot)[a.halos_{{.N}} + TK_BLOCK * a.halo_cells_{{.N}} + cell] =
          buffer_{{.Buffer}}[tk_element(a.layout[{{.Buffer}}], z, 0, x) + {{.Component}} * a.layout[{{.Buffer}}].component];
{{- end}}{{end}}
  }
}
{{- end}}

TK_ENTRY_OF({{.Threads}}, {{.Resident}}) tk_fused{{template "fused parameters" .}}
  const tk_i32 tx = TK_THREAD % TK_WIDTH, ty = TK_HEIGHT > 1 ? TK_THREAD / TK_WIDTH * TK_ITEMS : 0;
  const tk_i32 x = TK_X(block.x.lo + tx), y = TK_HEIGHT > 1 ? block.y.lo + ty : 0;
  const tk_i32 rows = TK_HEIGHT > 1 ? block.y.hi - block.y.lo : 1;
{{- range $u := .Units}}
  {{.Name}}_env_ {{.Name}};
  {{.Name}}.p = a.{{.Name}};
{{- if .Loads}}
  {{.Name}}_load_(&{{.Name}}.p, fault);
{{- end}}
  {{.Name}}.fault = 0;
  {{.Name}}.period[0] = a.ring.z.hi - a.ring.z.lo, {{.Name}}.period[1] = a.ring.y.hi - a.ring.y.lo, {{.Name}}.period[2] = a.ring.x.hi - a.ring.x.lo;
{{- range .Arrays}}{{if not .Window}}
  {{$u.Name}}.data_{{.N}} = {{$u.Name}}_data_{{.N}};
{{- end}}{{end}}
{{- end}}
{{- range .Values}}
  {{.Type}} v{{.N}}[{{.Cells}}] = {0}{{if .Zone.Input}}, ahead{{.N}}[TK_ITEMS] = {0}{{end}};
{{- if .Publish}}
  TK_SHARED {{.Type}} plane{{.N}}[TK_WIDTH * TK_HEIGHT + 2 * {{.Pad}}];
{{- end}}
{{- end}}
{{- if .Reduction}}
  tk_value total = tk_identity();
{{- end}}

  /* Within a plane, a cell may be in a zone's box, among those that it loads, far
   * enough inside the tile for this block to know it, and in the block's core. */
  tk_mask boxed = 0, loaded = 0, known = 0, core = 0;
  tk_i32 ys[TK_ITEMS];
#pragma unroll
  for (tk_i32 r = 0; r < TK_ITEMS; r++) {
    ys[r] = TK_Y(y + r);
    if (tk_between(tx, TK_X0, columns - TK_X1) & tk_between(ty + r, TK_Y0, rows - TK_Y1))
      core |= ((tk_mask)0{{range .Zones}}{{if .Stored}} | TK_BIT({{.Bit}}){{end}}{{end}}) << r;
{{- range .Zones}}
{{- if not .Input}}
    if (tk_in(x, a.zone[{{.N}}].box.x) & tk_in(ys[r], a.zone[{{.N}}].box.y)) boxed |= TK_BIT({{.Bit}} + r);
{{- end}}
{{- if .Loaded}}
    if (tk_in(x, a.zone[{{.N}}].load.x) & tk_in(ys[r], a.zone[{{.N}}].load.y)) loaded |= TK_BIT({{.Bit}} + r);
{{- end}}
    if (tk_between(tx, {{index .Margin 2 0}}, columns - {{index .Margin 2 1}}) & tk_between(ty + r, {{index .Margin 1 0}}, rows - {{index .Margin 1 1}})) known |= TK_BIT({{.Bit}} + r);
{{- end}}
  }
  boxed &= known, loaded &= known;
{{range $b, $_ := .Buffers}}
  tk_i64 at_{{$b}} = tk_element(a.layout[{{$b}}], block.z.lo - 1, y, x);
{{- end}}
#define TK_AT(b, c, lag, r) \
  (at_##b + (c) * a.layout[b].component + (TK_Z(z - (lag)) - z) * a.layout[b].z + (ys[r] - y) * a.layout[b].y)

  /* The cells to compute, load and store stay the same for so many turns. */
  tk_mask run = 0, fetch = 0, keep = 0;
  tk_i32 turns = 0;

  /* At turn z the inputs' plane z arrives, and the next is sent for. */
#pragma unroll 1
  for (tk_i32 z = block.z.lo - 1; z < block.z.hi - TK_Z1 + {{.Drain}}; z++, turns--) {
    if (turns == 0) {
      run = boxed, fetch = loaded, keep = core, turns = 0x7fffffff;
{{- range $zone := .Zones}}
      {
        const tk_i32 plane = z - {{if .Input}}-1{{else}}{{.Lag}}{{end}}, cell = TK_Z(plane);
{{- if index $.Ring 0}}
        tk_watch_in(plane, a.ring.z, &turns);
{{- end}}
        const bool reached = tk_watch(plane, block.z.lo + {{index .Margin 0 0}}, block.z.hi - {{index .Margin 0 1}}, &turns);
{{- if not .Input}}
        if (!(reached & tk_watch_in(cell, a.zone[{{.N}}].box.z, &turns))) run &= ~TK_ROWS({{.Bit}});
{{- end}}
{{- if .Loaded}}
        if (!(reached & tk_watch_in(cell, a.zone[{{.N}}].load.z, &turns))) fetch &= ~TK_ROWS({{.Bit}});
{{- end}}
{{- if .Stored}}
        if (!tk_watch(plane, block.z.lo + TK_Z0, block.z.hi - TK_Z1, &turns)) keep &= ~TK_ROWS({{.Bit}});
{{- if .PartlyDead}}
        if (tk_watch_in(cell, a.zone[{{.N}}].dead, &turns)) keep &= ~TK_ROWS({{.Bit}});
{{- end}}
{{- range .Covers}}
        if (tk_watch_in(cell, a.zone[{{.N}}].box.z, &turns)) keep &= ~((boxed >> {{.Bit}} & TK_ROWS(0)) << {{$zone.Bit}});
{{- end}}
{{- end}}
      }
{{- end}}
      fetch &= ~run, keep &= run;
    }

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
{{- if not .Zone.Input}}
      v{{.N}}[r] = zero;
    }
{{- else}}
      v{{.N}}[r] = ahead{{.N}}[r];
      ahead{{.N}}[r] = zero;
      TK_GLOBAL {{.Type}} *from = buffer_{{.Buffer}};
      tk_i64 at = TK_AT({{.Buffer}}, {{.Component}}, -1, r);
{{- if .Borders}}
      if (!tk_in(TK_Z(z + 1), a.untouched_{{.N}})) {
        from = (TK_GLOBAL {{.Type}} *)snapshot;
        at += TK_Z(z + 1) < a.untouched_{{.N}}.lo ? a.border_shift_{{.N}}[0] : a.border_shift_{{.N}}[1];
      }
{{- else if .Halos}}
      const tk_i64 cell = tk_halo(z + 1 - block.z.lo, block.z.hi - block.z.lo, tx, columns);
      if (cell >= 0) {
        from = (TK_GLOBAL {{.Type}} *)snapshot;
        at = a.halos_{{.N}} + TK_BLOCK * a.halo_cells_{{.N}} + cell;
      }
{{- end}}
      if (fetch & TK_BIT({{.Zone.Bit}} + r)) ahead{{.N}}[r] = from[at];
    }
{{- end}}
{{- end}}

    /* Loading now all that lies outside the values' boxes costs one wait, not one a stage. */
    if (fetch & (0{{range .Zones}}{{if and .Loaded (not .Input)}} | TK_ROWS({{.Bit}}){{end}}{{end}})) {
#pragma unroll
      for (tk_i32 r = 0; r < TK_ITEMS; r++) {
{{- range .Values}}{{if and .Zone.Loaded (not .Zone.Input)}}
        if (fetch & TK_BIT({{.Zone.Bit}} + r)) v{{.N}}[r] = buffer_{{.Buffer}}[TK_AT({{.Buffer}}, {{.Component}}, {{.Zone.Lag}}, r)];
{{- end}}{{end}}
      }
    }
    TK_BARRIER(LOCAL);

{{- range $stage := .Stages}}
{{- $u := index $.Units .Unit}}{{$zone := .Zone}}
{{range $n := .Receives}}{{$v := index $.Values $n}}{{range $v.Receive}}
    v{{$n}}[{{.To}}] = plane{{$n}}[{{$v.Pad}} + ty * TK_WIDTH + tx + {{.From}}];
{{- end}}{{end}}
{{- range $r, $point := .Points}}
{{- $runs := printf "run & TK_BIT(%d + %d)" $zone.Bit $r}}
{{- range .Inherit}}
    v{{.Value}}[{{$r}}] = v{{.From}}[{{.Cell}}];
{{- end}}
{{- range .Move}}
    if ({{$runs}}) v{{.Value}}[{{$r}}] = v{{.From}}[{{.Cell}}];
{{- end}}
{{- if not $stage.Moves}}
    {{if not $u.Speculable}}if ({{$runs}}) {{end}}{
      {{$u.Name}}.centre[0] = TK_Z(z - {{$zone.Lag}}), {{$u.Name}}.centre[1] = ys[{{$r}}], {{$u.Name}}.centre[2] = x;
{{- range $loop, $_ := $stage.Indices}}
      const tk_i64 i{{$loop}} = {{$u.Name}}.centre[{{.Axis}}] - ({{.Shift}});
{{- end}}
{{- range .In}}
      TK_MOVE({{(index $u.Arrays .Array).Type}}, {{$u.Name}}.window_{{.Array}}{{range .At}}[{{.}}]{{end}}, {{(index $.Values .Value).Type}}, v{{.Value}}[{{.Cell}}])
{{- end}}
      const tk_u32 fault_before = {{$u.Name}}.fault;
{{- if $stage.Reduces}}
      tk_value term = tk_identity();
{{- end}}
{{- if $stage.Checker}}
      if (({{range $loop := $u.Rank}}i{{$loop}} ^ {{end}}{{$stage.Checker}}) & 1)
{{- end}}
      {{$u.Name}}_{{if $u.Narrow}}narrow_{{end}}point(&{{$u.Name}}, {{indices $u.Rank}}{{if $stage.Reduces}}{{range $.Reduction.Results}}, &term.r{{.N}}{{end}}{{end}});
{{- if $stage.Reduces}}
      if (keep & TK_BIT({{$zone.Bit}} + {{$r}})) total = tk_join(total, term);
{{- end}}
      if (!({{$runs}})) {{$u.Name}}.fault = fault_before;
{{- range .Out}}{{$v := index $.Values .Value}}
      if ({{if and $u.Speculable (not $v.Zone.Loaded) (not $v.Inherits)}}1{{else}}{{$runs}}{{end}}) TK_MOVE({{$v.Type}}, v{{$v.N}}[{{.Cell}}], {{(index $u.Arrays .Array).Type}}, {{$u.Name}}.window_{{.Array}}{{range .At}}[{{.}}]{{end}})
{{- end}}
    }
{{- end}}
{{- end}}
{{- end}}
{{range $zone := .Zones}}{{if .Stored}}
    if (keep & TK_ROWS({{.Bit}})) {
#pragma unroll
      for (tk_i32 r = 0; r < TK_ITEMS; r++) {
{{- range $.Values}}{{if eq .Zone.N $zone.N}}
        if (keep & TK_BIT({{.Zone.Bit}} + r)) buffer_{{.Buffer}}[TK_AT({{.Buffer}}, {{.Component}}, {{.Zone.Lag}}, r)] = v{{.N}}[r];
{{- end}}{{end}}
      }
    }
{{- end}}{{end}}
{{- range $b, $_ := .Buffers}}
    at_{{$b}} += a.layout[{{$b}}].z;
{{- end}}
    TK_BARRIER(LOCAL);
  }
{{- range .Units}}
  tk_report(fault, (tk_u32)a.{{.Name}}.first_site, {{.Name}}.fault);
{{- end}}
{{- if .Reduction}}

  TK_SHARED tk_value totals[{{.Threads}}];
  totals[TK_THREAD] = total;
  for (tk_u32 count = {{.Threads}}; count > 1; count -= count / 2) {
    TK_BARRIER(LOCAL);
    if (TK_THREAD < count / 2) totals[TK_THREAD] = tk_join(totals[TK_THREAD], totals[count - 1 - TK_THREAD]);
  }
  if (TK_THREAD == 0) nodes[TK_BLOCK] = totals[0];
{{- end}}
}

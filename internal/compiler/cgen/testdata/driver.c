/* Runs the loops of a generated package on the trials that arrive on standard
 * input, and writes what each left behind. machine_test.go gives the format. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define TK_BYTES 16
#include "loops.c"
#include "tables.h"

enum { ROOM = 1 << 25, GAP = 1 << 16, ARRAYS = 32, PADDED = 1, PADDING_BYTES = 128 };

static tk_i64 word(void) {
  tk_i64 w;
  if (fread(&w, 8, 1, stdin) != 1) exit(0);
  return w;
}

int main(void) {
  /* Each array lies against an unreadable page, at its start or its end. */
  char *memory = mmap(0, ARRAYS * (ROOM + GAP) + GAP, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int i = 0; i < ARRAYS; i++) mprotect(memory + GAP + i * (ROOM + GAP), ROOM, PROT_READ | PROT_WRITE);
  for (;;) {
    tk_view views[ARRAYS];
    tk_i64 sizes[ARRAYS], scalars[64];
    static tk_u64 out[4096];
    tk_span span = {.out = out};
    tk_i64 isa = word(), loop = word(), results = word(), arrays = word();
    for (int i = 0; i < 8; i++) ((tk_i64 *)&span)[i] = word();
    span.padding = word();
    const int margin = span.padding == PADDED ? PADDING_BYTES : 0;
    for (int i = 0, n = word(); i < n; i++) scalars[i] = word();
    for (int i = 0; i < arrays; i++) {
      for (int j = 1; j < 12; j++) ((tk_i64 *)&views[i])[j] = word();
      sizes[i] = word();
      views[i].data = memory + GAP + i * (ROOM + GAP) + (word() ? ROOM - sizes[i] - margin : margin);
      if (!sizes[i] && i) views[i].data = views[i - 1].data; /* two parameters are one array */
      if (fread(views[i].data, 1, sizes[i], stdin) != sizes[i]) return 1;
    }
    void (*f)(const tk_frame *, tk_span *) = tables[isa][loop];
    tk_i64 ran = f != 0;
    if (f) f(&(tk_frame){views, (char *)scalars}, &span);
    fwrite(&ran, 8, 1, stdout);
    fwrite(&span.fault, 8, 1, stdout);
    fwrite(out, 8, results, stdout);
    for (int i = 0; i < arrays; i++) fwrite(views[i].data, 1, sizes[i], stdout);
    fflush(stdout);
  }
}

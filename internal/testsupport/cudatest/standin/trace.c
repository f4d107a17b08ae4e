/* The trace: one line for each thing that the host asks for, while "tracing" is set. */

static FILE *trace_file;
static char *trace_text;
static size_t trace_size;

static __attribute__((format(printf, 1, 2))) void trace(const char *format, ...) {
  if (!set.tracing) return;
  if (!trace_file) trace_file = open_memstream(&trace_text, &trace_size);
  va_list args;
  va_start(args, format);
  vfprintf(trace_file, format, args);
  va_end(args);
  fputc('\n', trace_file);
}

/* The text is valid until the next call. */
const char *standin_take_trace(void) {
  static char *taken;
  LOCK;
  if (!trace_file) return "";
  fclose(trace_file);
  free(taken);
  trace_file = NULL;
  return taken = trace_text;
}

static void trace_launch(void *library, const struct tk_entry *entry, struct tk_dim grid, struct tk_dim block) {
  Dl_info symbol;
  if (!set.tracing || !dladdr(entry, &symbol)) return;
  trace("launch %ld %u %s %s/troika.cu", (long)grid.x * grid.y * grid.z, block.x * block.y * block.z,
        symbol.dli_sname + strlen("tk_entry_"), (const char *)dlsym(library, "tk_folder"));
}

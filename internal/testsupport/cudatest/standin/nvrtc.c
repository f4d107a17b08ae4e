/* NVRTC, by way of compile.sh. A cubin is a header and a shared object; PTX is
 * text that names a file with the same, and declares each kernel. */

#define PTX_PREFIX "// stand-in PTX in "

struct image {
  char magic[8];
  long arch, size;
  char object[];
};

struct _nvrtcProgram {
  char *source, *log, *ptx;
  struct image *cubin;
};

static const int archs[] = {75, 80, 86, 89, 90};

/* The library lies in a scratch folder, beside compile.sh. */
static char folder[PATH_MAX / 2];
static __attribute__((constructor)) void find_folder(void) {
  Dl_info self;
  dladdr(folder, &self);
  snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname);
}

/* slurp returns a file's bytes and a NUL, after some bytes of room. */
static void *slurp(const char *dir, const char *name, size_t room, long *size) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", dir, name);
  struct stat st = {0};
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  fstat(fd, &st);
  char *data = calloc(1, room + st.st_size + 1);
  *size = read(fd, data + room, st.st_size);
  close(fd);
  return data;
}

static bool spill(const char *dir, const char *name, const void *data, long size) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", dir, name);
  int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  return (write(fd, data, size) == size) & !close(fd);
}

/* shell stands in for system, which would ignore SIGINT while it waits. */
static bool shell(const char *script, const char *arg) {
  pid_t pid;
  int status;
  if (posix_spawn(&pid, "/bin/sh", NULL, NULL, (char *[]){"sh", "-c", (char *)script, folder, (char *)arg, NULL}, environ)) return false;
  while (waitpid(pid, &status, 0) < 0)
    if (errno != EINTR) return false;
  return !status;
}

nvrtcResult nvrtcVersion(int *major, int *minor) { LOCK; *major = set.nvrtc_version / 1000, *minor = set.nvrtc_version % 1000 / 10; return NVRTC_SUCCESS; }
nvrtcResult nvrtcGetNumSupportedArchs(int *n) { *n = sizeof archs / sizeof *archs; return NVRTC_SUCCESS; }
nvrtcResult nvrtcGetSupportedArchs(int *out) { memcpy(out, archs, sizeof archs); return NVRTC_SUCCESS; }
const char *nvrtcGetErrorString(nvrtcResult r) { return r == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "NVRTC_ERROR"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram *p, const char *source, const char *name, int headers, const char *const *texts, const char *const *names) {
  LOCK;
  *p = calloc(1, sizeof **p);
  (*p)->source = strdup(source);
  trace("compiling");
  set.objects++;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *p) {
  LOCK;
  free((*p)->source), free((*p)->log), free((*p)->ptx), free((*p)->cubin), free(*p);
  *p = NULL;
  trace("compiled");
  set.objects--;
  return NVRTC_SUCCESS;
}

static int check_options(int count, const char *const *options, int *real, int *virtual) {
  LOCK;
  int needed = 0;
  for (int i = 0; i < count; i++)
    if (!strcmp(options[i], "--fmad=false") || !strcmp(options[i], "--modify-stack-limit=false") || !strcmp(options[i], "--std=c++17")) needed++;
    else RULE(sscanf(options[i], "--gpu-architecture=sm_%d", real) || sscanf(options[i], "--gpu-architecture=compute_%d", virtual), 1, "unknown option");
  RULE(needed == 3, 1, "it would fuse multiply-adds, change the stack limit, or in release 11 refuse hexadecimal floats");
  RULE(*real + *virtual >= 75 && *real + *virtual <= 90, 1, "no target that this NVRTC knows");
  set.compiles++;
  return 0;
}

/* make_ptx declares the kernels that compile.sh has listed, with the size of each parameter. */
static char *make_ptx(const char *dir) {
  char *ptx, path[PATH_MAX], symbol[256] = "tk_entry_", *name = symbol + strlen(symbol);
  size_t length;
  long size;
  FILE *out = open_memstream(&ptx, &length);
  fprintf(out, PTX_PREFIX "%s\n", dir);
  snprintf(path, sizeof path, "%s/module.so", dir);
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  char *exports = slurp(dir, "exports.h", 0, &size);
  for (char *at = exports; library && (at = strstr(at, "SHIM_EXPORT(")) && sscanf(at++, "SHIM_EXPORT(%200[^,]", name) == 1;) {
    const struct tk_entry *entry = dlsym(library, symbol);
    fprintf(out, ".visible .entry %s(", name);
    for (int i = 0; i < entry->args; i++) fprintf(out, "%s\n  .param .b8 %s_param_%d[%lu]", i ? "," : "", name, i, entry->sizes[i]);
    fprintf(out, "\n)\n");
  }
  if (library) dlclose(library);
  free(exports);
  fclose(out);
  return ptx;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram p, int count, const char *const *options) {
  int real = 0, virtual = 0;
  if (check_options(count, options, &real, &virtual)) return NVRTC_ERROR_INVALID_OPTION;
  char dir[PATH_MAX / 2 + 16];
  snprintf(dir, sizeof dir, "%s/XXXXXX", folder);
  if (!mkdtemp(dir) || !spill(dir, "troika.cu", p->source, strlen(p->source))) return NVRTC_ERROR_INTERNAL_ERROR;
  bool built = shell("cd \"$1\" && sh \"$0/compile.sh\" >log 2>&1", dir);
  long size;
  p->log = slurp(dir, "log", 0, &size);
  if (!built) return NVRTC_ERROR_COMPILATION;
  p->ptx = make_ptx(dir);
  if (real) {
    p->cubin = slurp(dir, "module.so", sizeof *p->cubin, &size);
    *p->cubin = (struct image){"standin", real, size};
  }
  return NVRTC_SUCCESS;
}

#define PRODUCT(Name, data, bytes) \
  nvrtcResult nvrtcGet##Name##Size(nvrtcProgram p, size_t *size) { *size = bytes; return NVRTC_SUCCESS; } \
  nvrtcResult nvrtcGet##Name(nvrtcProgram p, char *out) { memcpy(out, data, bytes); return NVRTC_SUCCESS; }
PRODUCT(ProgramLog, p->log, p->log ? strlen(p->log) + 1 : 0)
PRODUCT(PTX, p->ptx, p->ptx ? strlen(p->ptx) + 1 : 0)
PRODUCT(CUBIN, p->cubin, p->cubin ? sizeof *p->cubin + p->cubin->size : 0)

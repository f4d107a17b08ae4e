/* Modules, launches and graphs. */

struct CUmod_st {
  struct object o;
  void *library;
};

struct CUfunc_st {
  CUmodule module;
  struct tk_state *state;
  const struct tk_entry *entry;
};

/* load_object gives each module its own copy, with its own shared memory. */
static CUresult load_object(CUcontext ctx, CUmodule *m, const char *object, long size) {
  static long loaded;
  char name[64], path[PATH_MAX];
  snprintf(name, sizeof name, "module-%d-%ld.so", getpid(), loaded++);
  snprintf(path, sizeof path, "%s/%s", folder, name);
  void *library = spill(folder, name, object, size) ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
  unlink(path);
  if (!library) return CUDA_ERROR_INVALID_IMAGE;
  *m = create(ctx, MODULE, sizeof **m);
  (*m)->library = library;
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *m, const void *data) {
  ENTER_TO_CREATE;
  if (set.refuse_modules && set.refuse_modules--) return CUDA_ERROR_INVALID_IMAGE;
  const struct image *cubin = data;
  if (!strcmp(cubin->magic, "standin"))
    return cubin->arch == set.arch ? load_object(ctx, m, cubin->object, cubin->size) : CUDA_ERROR_NO_BINARY_FOR_GPU;
  char dir[PATH_MAX / 2];
  if (sscanf(data, PTX_PREFIX "%2047[^\n]", dir) != 1) return CUDA_ERROR_INVALID_IMAGE;
  if (set.nvrtc_version > set.driver_version) return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  long size;
  char *object = slurp(dir, "module.so", 0, &size);
  CUresult result = load_object(ctx, m, object, size);
  free(object);
  return result;
}

CUresult cuModuleUnload(CUmodule m) {
  ENTER_TO_FREE; HANDLE(m, MODULE); IDLE(m);
  dlclose(m->library);
  return destroy(&m->o);
}

CUresult cuModuleGetFunction(CUfunction *f, CUmodule m, const char *name) {
  ENTER; HANDLE(m, MODULE);
  char symbol[256];
  snprintf(symbol, sizeof symbol, "tk_entry_%s", name);
  const struct tk_entry *entry = dlsym(m->library, symbol);
  if (!entry) return CUDA_ERROR_NOT_FOUND;
  *f = malloc(sizeof **f);
  **f = (struct CUfunc_st){m, dlsym(m->library, "tk_state"), entry};
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute which, CUfunction f) {
  ENTER; HANDLE(f->module, MODULE);
  RULE(which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CUDA_ERROR_INVALID_VALUE, "the stand-in lacks this attribute");
  *value = f->entry->max_block;
  return CUDA_SUCCESS;
}

#define MAX_ARG_BYTES 4096

/* A launch holds its arguments, each aligned as on the device. */
struct launch {
  struct launch *next; /* in a graph */
  CUfunction f;
  struct tk_dim grid, block;
  size_t size;
  char values[];
};

static size_t arg_offset(size_t end, size_t size) {
  size_t align = (size | 8) & -(size | 8);
  return (end + align - 1) & -align;
}

/* unpack returns the number of arguments, with their addresses and the allocations that they point into. */
static int unpack(struct launch *l, void **args, struct memory **used) {
  const struct tk_entry *e = l->f->entry;
  for (size_t i = 0, at = 0; i < (size_t)e->args; at += e->sizes[i++]) {
    args[i] = l->values + (at = arg_offset(at, e->sizes[i]));
    used[i] = e->sizes[i] == 8 ? find_memory(l->f->module->o.ctx, DEVICE_MEMORY, *(void **)args[i], 1) : NULL;
  }
  return e->args;
}

static CUresult capture(CUcontext ctx, struct launch **out, CUfunction f, struct tk_dim g, struct tk_dim b, void **args) {
  HANDLE(f->module, MODULE);
  RULE(g.x && g.y && g.z && g.x <= INT_MAX && g.y <= 65535 && g.z <= 65535, CUDA_ERROR_INVALID_VALUE, "the grid is out of range");
  RULE(b.x && b.y && b.z && b.z <= 64 && (double)b.x * b.y * b.z <= f->entry->max_block, CUDA_ERROR_INVALID_VALUE, "the block is out of range");
  if (set.refuse_launches && set.refuse_launches--) return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
  char values[MAX_ARG_BYTES];
  size_t at = 0;
  for (int i = 0; i < f->entry->args; at += f->entry->sizes[i++]) {
    at = arg_offset(at, f->entry->sizes[i]);
    RULE(at + f->entry->sizes[i] <= MAX_ARG_BYTES, CUDA_ERROR_INVALID_VALUE, "the arguments are over 4 KiB");
    memcpy(values + at, args[i], f->entry->sizes[i]);
  }
  *out = malloc(sizeof **out + at);
  **out = (struct launch){NULL, f, g, b, at};
  memcpy((*out)->values, values, at);
  return CUDA_SUCCESS;
}

/* Scratch for unpack, under the lock. */
static void *arg_pointers[MAX_ARG_BYTES];
static struct memory *arg_memory[MAX_ARG_BYTES];

static void run_launch(struct op *op) {
  struct launch *l = op->launch;
  CUcontext ctx = l->f->module->o.ctx;
  int count = unpack(l, arg_pointers, arg_memory);
  if (!run_grid(l->f->state, l->f->entry, l->grid, l->block, arg_pointers)) ctx->sticky = CUDA_ERROR_LAUNCH_FAILED;
  for (int i = 0; i < count; i++) {
    if (!arg_memory[i]) continue;
    arg_memory[i]->o.queued--;
    if (!margins_intact(arg_memory[i])) ctx->sticky = violate(CUDA_ERROR_ILLEGAL_ADDRESS, "kernel", "it wrote outside a buffer");
  }
  free(l);
}

static CUresult enqueue_launch(CUstream s, struct launch *l) {
  for (int i = unpack(l, arg_pointers, arg_memory); i--;)
    if (arg_memory[i]) arg_memory[i]->o.queued++;
  set.launches++;
  trace_launch(l->f->module->library, l->f->entry, l->grid, l->block);
  return enqueue(s, (struct op){.run = run_launch, .uses = {&l->f->module->o}, .launch = l});
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned shared, CUstream s, void **args, void **extra) {
  ENTER; HANDLE(s, STREAM);
  RULE(!shared && !extra, CUDA_ERROR_NOT_SUPPORTED, "the stand-in lacks dynamic shared memory and packed arguments");
  struct launch *l;
  return capture(ctx, &l, f, (struct tk_dim){gx, gy, gz}, (struct tk_dim){bx, by, bz}, args) ?: enqueue_launch(s, l);
}

struct CUgraph_st {
  struct object o;
  struct launch *first, *last;
};

struct CUgraphExec_st {
  struct object o;
  struct launch *first;
};

static struct launch *clone_launch(const struct launch *l) { return memcpy(malloc(sizeof *l + l->size), l, sizeof *l + l->size); }

static void free_launches(struct launch *l) {
  for (struct launch *next; l; l = next) next = l->next, free(l);
}

CUresult cuGraphCreate(CUgraph *g, unsigned flags) { ENTER_TO_CREATE; *g = create(ctx, GRAPH, sizeof **g); return CUDA_SUCCESS; }
CUresult cuGraphDestroy(CUgraph g) { ENTER_TO_FREE; HANDLE(g, GRAPH); free_launches(g->first); return destroy(&g->o); }
CUresult cuGraphExecDestroy(CUgraphExec x) { ENTER_TO_FREE; HANDLE(x, GRAPH_EXEC); free_launches(x->first); return destroy(&x->o); }

/* The driver keeps this symbol for programs built with CUDA 11. */
#undef cuGraphAddKernelNode
CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph g, const CUgraphNode *after, size_t count, const CUDA_KERNEL_NODE_PARAMS_v1 *p) {
  ENTER; HANDLE(g, GRAPH);
  RULE(g->last ? count == 1 && after[0] == (CUgraphNode)g->last : !count && !after, CUDA_ERROR_INVALID_VALUE, "the nodes would not run in order");
  RULE(!p->sharedMemBytes && !p->extra, CUDA_ERROR_NOT_SUPPORTED, "the stand-in lacks dynamic shared memory and packed arguments");
  struct launch **tail = g->last ? &g->last->next : &g->first;
  CUresult result = capture(ctx, tail, p->func, (struct tk_dim){p->gridDimX, p->gridDimY, p->gridDimZ},
                            (struct tk_dim){p->blockDimX, p->blockDimY, p->blockDimZ}, p->kernelParams);
  if (!result) *node = (CUgraphNode)(g->last = *tail);
  return result;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *x, CUgraph g, unsigned long long flags) {
  ENTER_TO_CREATE; HANDLE(g, GRAPH);
  *x = create(ctx, GRAPH_EXEC, sizeof **x);
  struct launch **tail = &(*x)->first;
  for (struct launch *l = g->first; l; l = l->next) *tail = clone_launch(l), tail = &(*tail)->next;
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec x, CUstream s) {
  ENTER; HANDLE(x, GRAPH_EXEC); HANDLE(s, STREAM);
  for (struct launch *l = x->first; l; l = l->next) HANDLE(l->f->module, MODULE);
  for (struct launch *l = x->first; l; l = l->next) enqueue_launch(s, clone_launch(l));
  set.replays++;
  trace("replay");
  return CUDA_SUCCESS;
}

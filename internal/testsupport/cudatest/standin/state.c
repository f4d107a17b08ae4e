/* The stand-in's settings, its handles and the rules that every call obeys. */

#define MAX_DEVICES 8
#define POISON 0xA5

/* Tests read and write these by name. */
#define SETTINGS(X) \
  X(devices) X(init_error) X(driver_version) X(nvrtc_version) X(arch) X(memory) X(compute_mode) \
  X(multiprocessors) X(tracing) \
  X(fail_in) X(refuse_rects) X(refuse_modules) X(refuse_launches) \
  X(unlinked) X(drop_peer_copies) X(peer_copies) \
  X(objects) X(bytes) X(compiles) X(launches) X(replays)
#define DECLARE(name) long name;
static struct { SETTINGS(DECLARE) } set = {.devices = 1, .driver_version = 12040, .nvrtc_version = 12040, .arch = 90, .memory = 8L << 30, .multiprocessors = 4};

/* One lock covers everything, the running of kernels too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void unlock(int *unused) { pthread_mutex_unlock(&lock); }
#define LOCK __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)

static long *setting(const char *wanted) {
#define MATCH(name) if (!strcmp(wanted, #name)) return &set.name;
  SETTINGS(MATCH)
  abort();
}
long standin_get(const char *name) { LOCK; return *setting(name); }
void standin_set(const char *name, long value) { LOCK; *setting(name) = value; }

/* A violation is a call that a real driver would refuse, or get away with by luck. */
static char violations[4096];
static CUresult violate(CUresult result, const char *where, const char *what) {
  size_t n = strlen(violations);
  snprintf(violations + n, sizeof violations - n, "%s: %s\n", where, what);
  return result;
}
#define RULE(holds, result, what) if (!(holds)) return violate(result, __func__, what)

const char *standin_take_violations(void) {
  static char taken[sizeof violations];
  LOCK;
  strcpy(taken, violations);
  violations[0] = 0;
  return taken;
}

struct CUctx_st {
  int retained;
  long bytes, objects;
  CUresult sticky;
};
static struct CUctx_st contexts[MAX_DEVICES];
static bool started;

void standin_lose(int device) { LOCK; contexts[device].sticky = CUDA_ERROR_LAUNCH_FAILED; }

static __thread CUcontext stack[8];
static __thread int depth;

/* Clean-ups work in a context with a sticky error, so that leaks still show. */
#define ENTER_TO_FREE \
  LOCK; \
  RULE(depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread"); \
  CUcontext ctx = stack[depth - 1]; \
  RULE(ctx->retained, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context has been released")
#define ENTER ENTER_TO_FREE; if (ctx->sticky) return ctx->sticky
#define ENTER_TO_CREATE ENTER; if (set.fail_in && !--set.fail_in) return CUDA_ERROR_OUT_OF_MEMORY

/* Every handle starts with an object. None is freed, so a stale one is caught. */
enum kind { DEAD, DEVICE_MEMORY, PINNED_MEMORY, MODULE, STREAM, EVENT, GRAPH, GRAPH_EXEC };
struct object {
  enum kind kind;
  CUcontext ctx;
  long queued; /* operations that still need it */
};

static void *create(CUcontext ctx, enum kind kind, size_t size) {
  struct object *o = calloc(1, size);
  o->kind = kind, o->ctx = ctx;
  set.objects++, ctx->objects++;
  return o;
}

static CUresult destroy(struct object *o) {
  o->kind = DEAD;
  set.objects--, o->ctx->objects--;
  return o->ctx->sticky;
}

#define HANDLE(h, KIND) \
  RULE((h) && (h)->o.kind == KIND && (h)->o.ctx == ctx, CUDA_ERROR_INVALID_HANDLE, "not a live " #KIND " of the current context")
#define IDLE(h) RULE(!(h)->o.queued || ctx->sticky, CUDA_ERROR_ILLEGAL_STATE, "queued work still needs it")

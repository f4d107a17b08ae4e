/* Runs a grid on the calling thread. A GPU thread runs until it ends or meets a
 * barrier; only then does it keep its fiber, and the next thread takes another.
 * The order keeps reversing, so that a missing barrier changes the result. */

#define MAX_THREADS 1024
#define FIBER_STACK (1 << 20)

static struct fiber {
  void *jump[5];
  char *stack;
  bool started, waiting;
} fibers[MAX_THREADS], *running;

static struct {
  struct tk_state *state;
  const struct tk_entry *entry;
  void **args;
  unsigned next, threads;
  bool reversed, trapped;
  void *jump[5];
} grid;

/* swapcontext would make two system calls for each switch. */
static __attribute__((noinline)) void jump(void **to) { __builtin_longjmp(to, 1); }
static __attribute__((noinline)) void yield(void) {
  if (!__builtin_setjmp(running->jump)) jump(grid.jump);
}

static struct tk_dim position(unsigned long n, unsigned long count, struct tk_dim size, bool reversed) {
  if (reversed) n = count - 1 - n;
  return (struct tk_dim){n % size.x, n / size.x % size.y, n / size.x / size.y};
}

static void fiber_main(void) {
  for (;; yield())
    while (grid.next < grid.threads) {
      grid.state->thread = position(grid.next++, grid.threads, grid.state->block_dim, grid.reversed);
      grid.entry->call(grid.args);
    }
}

static void barrier(void) {
  struct tk_dim self = grid.state->thread;
  running->waiting = true;
  yield();
  grid.state->thread = self;
}

static void trap(void) {
  grid.trapped = true;
  yield();
}

/* resume reports whether the fiber stopped at a barrier. */
static __attribute__((noinline)) bool resume(struct fiber *f) {
  running = f;
  f->waiting = false;
  if (__builtin_setjmp(grid.jump)) return running->waiting;
  if (f->started) jump(f->jump);
  f->started = true;
  if (!f->stack) f->stack = mmap(NULL, FIBER_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  static ucontext_t start;
  getcontext(&start);
  start.uc_stack = (stack_t){.ss_sp = f->stack, .ss_size = FIBER_STACK};
  makecontext(&start, fiber_main, 0);
  setcontext(&start);
  abort();
}

static void run_block(void) {
  memset(grid.state->shared, POISON, grid.state->shared_end - grid.state->shared);
  int used = 0;
  for (grid.next = 0; grid.next < grid.threads && !grid.trapped;) used += resume(&fibers[used]);
  for (int waiting = used, round = 1; waiting && !grid.trapped; round++) {
    waiting = 0;
    for (int i = 0; i < used; i++) {
      struct fiber *f = &fibers[round % 2 ? used - 1 - i : i];
      if (f->waiting) waiting += resume(f);
    }
  }
}

/* run_grid reports whether every thread ended without a trap. */
static bool run_grid(struct tk_state *state, const struct tk_entry *entry, struct tk_dim blocks, struct tk_dim threads, void **args) {
  static bool reversed;
  reversed = !reversed;
  state->grid_dim = blocks, state->block_dim = threads, state->barrier = barrier, state->trap = trap;
  grid.state = state, grid.entry = entry, grid.args = args, grid.trapped = false;
  grid.threads = threads.x * threads.y * threads.z;
  unsigned long count = (unsigned long)blocks.x * blocks.y * blocks.z;
  for (unsigned long n = 0; n < count && !grid.trapped; n++) {
    state->block = position(n, count, blocks, reversed);
    grid.reversed = reversed ^ n % 2;
    run_block();
  }
  for (int i = 0; grid.trapped && i < MAX_THREADS; i++) fibers[i].started = false;
  return !grid.trapped;
}

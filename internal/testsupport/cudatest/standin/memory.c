/* Device and pinned memory. Both start poisoned, between two poisoned margins. */

#define MARGIN 256
#define POISONED_END (128 << 20) /* the middle of a huge buffer is left untouched, to save time */

struct memory {
  struct object o;
  char *start;
  size_t size;
};
static void *memories; /* a tree, by address */

static int by_address(const void *pa, const void *pb) {
  const struct memory *a = pa, *b = pb;
  return a->start >= b->start + b->size ? 1 : b->start >= a->start + a->size ? -1 : 0;
}

/* find_memory returns the allocation that holds all of a range, if it is of that kind. */
static struct memory *find_memory(CUcontext ctx, enum kind kind, const void *start, size_t size) {
  struct memory key = {.start = (char *)start, .size = 1}, **found = tfind(&key, &memories, by_address);
  struct memory *m = found ? *found : NULL;
  return m && m->o.kind == kind && m->o.ctx == ctx && size <= (size_t)(m->start + m->size - key.start) ? m : NULL;
}

static bool margins_intact(const struct memory *m) {
  for (int i = 0; i < MARGIN; i++)
    if (m->start[-1 - i] != (char)POISON || m->start[m->size + i] != (char)POISON) return false;
  return true;
}

static CUresult allocate(CUcontext ctx, enum kind kind, void **start, size_t size) {
  RULE(size, CUDA_ERROR_INVALID_VALUE, "no bytes");
  char *block;
  if (kind == DEVICE_MEMORY && ctx->bytes + (long)size > set.memory) return CUDA_ERROR_OUT_OF_MEMORY;
  if (posix_memalign((void **)&block, MARGIN, size + 2 * MARGIN)) return CUDA_ERROR_OUT_OF_MEMORY;
  size_t total = size + 2 * MARGIN, end = total < POISONED_END ? total : POISONED_END;
  memset(block, POISON, end);
  if (end < total) memset(block + total - end, POISON, end);
  struct memory *m = create(ctx, kind, sizeof *m);
  *start = m->start = block + MARGIN, m->size = size;
  trace("allocate %zu", size);
  tsearch(m, &memories, by_address);
  if (kind == DEVICE_MEMORY) ctx->bytes += size, set.bytes += size;
  return CUDA_SUCCESS;
}

static CUresult deallocate(CUcontext ctx, enum kind kind, void *start) {
  struct memory *m = find_memory(ctx, kind, start, 1);
  RULE(m && m->start == start, CUDA_ERROR_INVALID_VALUE, "not an allocation of the current context");
  IDLE(m);
  trace("free %zu", m->size);
  tdelete(m, &memories, by_address);
  free(m->start - MARGIN);
  if (kind == DEVICE_MEMORY) ctx->bytes -= m->size, set.bytes -= m->size;
  return destroy(&m->o);
}

CUresult cuMemAlloc(CUdeviceptr *p, size_t size) { ENTER_TO_CREATE; return allocate(ctx, DEVICE_MEMORY, (void **)p, size); }
CUresult cuMemHostAlloc(void **p, size_t size, unsigned flags) { ENTER_TO_CREATE; return allocate(ctx, PINNED_MEMORY, p, size); }
CUresult cuMemFree(CUdeviceptr p) { ENTER_TO_FREE; return deallocate(ctx, DEVICE_MEMORY, (void *)p); }
CUresult cuMemFreeHost(void *p) { ENTER_TO_FREE; return deallocate(ctx, PINNED_MEMORY, p); }

/* Streams, events and copies. Nothing runs until something waits for it, and
 * then only what was waited for, so a missing wait shows as a wrong result. */

struct op {
  struct op *next;
  void (*run)(struct op *);
  struct object *uses[2];

  char *dst, *src; /* a copy, or with no src a fill */
  size_t dst_pitch, src_pitch, width, rows;
  unsigned char fill;

  struct launch *launch;
};

struct CUstream_st {
  struct object o;
  struct op *head, *tail;
  long added, done, awaited;
};

struct CUevent_st {
  struct object o;
  CUstream stream;
  long until;
};

static CUresult enqueue(CUstream s, struct op value) {
  struct op *op = malloc(sizeof *op);
  *op = value;
  for (int i = 0; i < 2; i++)
    if (op->uses[i]) op->uses[i]->queued++;
  *(s->head ? &s->tail->next : &s->head) = op;
  s->tail = op, s->added++, s->o.queued++;
  return CUDA_SUCCESS;
}

static CUresult run_until(CUstream s, long until) {
  while (s->done < until && !s->o.ctx->sticky) {
    struct op *op = s->head;
    op->run(op);
    for (int i = 0; i < 2; i++)
      if (op->uses[i]) op->uses[i]->queued--;
    s->head = op->next, s->done++, s->o.queued--;
    free(op);
  }
  return s->o.ctx->sticky;
}

/* The polls and the sleep of one wait make one line, and a wait for finished work none. */
static void trace_wait(CUstream s, long until) {
  if (s->done < until && s->awaited != until) trace("wait");
  s->awaited = until;
}

/* A query that finds work left does one piece of it. */
static CUresult query(CUstream s, long until) {
  trace_wait(s, until);
  return s->done >= until ? CUDA_SUCCESS : run_until(s, s->done + 1) ?: CUDA_ERROR_NOT_READY;
}

CUresult cuStreamCreate(CUstream *s, unsigned flags) { ENTER_TO_CREATE; *s = create(ctx, STREAM, sizeof **s); return CUDA_SUCCESS; }
CUresult cuStreamDestroy(CUstream s) { ENTER_TO_FREE; HANDLE(s, STREAM); IDLE(s); return destroy(&s->o); }
CUresult cuStreamQuery(CUstream s) { ENTER; HANDLE(s, STREAM); return query(s, s->added); }

CUresult cuEventCreate(CUevent *e, unsigned flags) { ENTER_TO_CREATE; *e = create(ctx, EVENT, sizeof **e); return CUDA_SUCCESS; }
CUresult cuEventDestroy(CUevent e) { ENTER_TO_FREE; HANDLE(e, EVENT); return destroy(&e->o); }

CUresult cuEventRecord(CUevent e, CUstream s) {
  ENTER; HANDLE(e, EVENT); HANDLE(s, STREAM);
  e->stream = s, e->until = s->added;
  return CUDA_SUCCESS;
}

#define RECORDED(e) HANDLE(e, EVENT); RULE(e->stream, CUDA_SUCCESS, "the event was never recorded")
CUresult cuEventQuery(CUevent e) { ENTER; RECORDED(e); return query(e->stream, e->until); }
CUresult cuEventSynchronize(CUevent e) { ENTER; RECORDED(e); trace_wait(e->stream, e->until); return run_until(e->stream, e->until); }

static void run_copy(struct op *op) {
  for (size_t row = 0; row < op->rows; row++)
    if (op->src) memcpy(op->dst + row * op->dst_pitch, op->src + row * op->src_pitch, op->width);
    else memset(op->dst, op->fill, op->width);
}

static CUresult copy(CUcontext ctx, CUstream s, enum kind to, enum kind from, struct op op) {
  HANDLE(s, STREAM);
  op.run = run_copy;
  op.uses[0] = (struct object *)find_memory(ctx, to, op.dst, (op.rows - 1) * op.dst_pitch + op.width);
  op.uses[1] = (struct object *)find_memory(ctx, from, op.src, (op.rows - 1) * op.src_pitch + op.width);
  RULE(op.uses[0] && (op.uses[1] || from == DEAD), CUDA_ERROR_INVALID_VALUE, "memory is not pinned, or not within one allocation");
  if (to == PINNED_MEMORY || from == PINNED_MEMORY) trace("%s %zu", to == PINNED_MEMORY ? "download" : "upload", op.rows * op.width);
  return enqueue(s, op);
}

#define LINE(to, from, bytes) (struct op){.dst = (char *)(to), .src = (char *)(from), .width = bytes, .rows = 1}
CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t n, CUstream s) { ENTER; return copy(ctx, s, DEVICE_MEMORY, PINNED_MEMORY, LINE(dst, src, n)); }
CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t n, CUstream s) { ENTER; return copy(ctx, s, PINNED_MEMORY, DEVICE_MEMORY, LINE(dst, src, n)); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t n, CUstream s) { ENTER; return copy(ctx, s, DEVICE_MEMORY, DEVICE_MEMORY, LINE(dst, src, n)); }

CUresult cuMemsetD8Async(CUdeviceptr dst, unsigned char value, size_t n, CUstream s) {
  ENTER;
  return copy(ctx, s, DEVICE_MEMORY, DEAD, (struct op){.dst = (char *)dst, .fill = value, .width = n, .rows = 1});
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *c, CUstream s) {
  ENTER;
  RULE(c->Height && c->srcPitch >= c->srcXInBytes + c->WidthInBytes && c->dstPitch >= c->dstXInBytes + c->WidthInBytes,
       CUDA_ERROR_INVALID_VALUE, "a row is longer than its pitch");
  if (set.refuse_rects || c->srcPitch > INT_MAX || c->dstPitch > INT_MAX) return CUDA_ERROR_INVALID_VALUE;
#define KIND(type) (type == CU_MEMORYTYPE_HOST ? PINNED_MEMORY : type == CU_MEMORYTYPE_DEVICE ? DEVICE_MEMORY : MODULE)
#define CORNER(end) \
  ((c->end##MemoryType == CU_MEMORYTYPE_HOST ? (char *)c->end##Host : (char *)c->end##Device) + c->end##Y * c->end##Pitch + c->end##XInBytes)
  return copy(ctx, s, KIND(c->dstMemoryType), KIND(c->srcMemoryType), (struct op){
    .dst = CORNER(dst), .src = CORNER(src), .dst_pitch = c->dstPitch, .src_pitch = c->srcPitch, .width = c->WidthInBytes, .rows = c->Height});
}

/* Copies between devices, and streams that wait for each other. */

static bool peer_enabled[MAX_DEVICES][MAX_DEVICES];

CUresult cuDeviceCanAccessPeer(int *can, CUdevice d, CUdevice peer) {
  DEVICE(d);
  peer -= FIRST_DEVICE;
  RULE(peer >= 0 && peer < set.devices, CUDA_ERROR_INVALID_DEVICE, "no such peer");
  *can = peer != d && !set.unlinked;
  return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  ENTER;
  RULE(!flags && peer && peer != ctx && peer->retained, CUDA_ERROR_INVALID_VALUE, "flags must be 0, and the peer another live context");
  RULE(!set.unlinked, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "the devices have no link");
  bool *enabled = &peer_enabled[ctx - contexts][peer - contexts];
  if (*enabled) return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  *enabled = true;
  return CUDA_SUCCESS;
}

/* A wait is an op whose source is the other stream, and whose rows are its ops to finish. */
static void run_wait(struct op *op) { run_until((CUstream)op->src, op->rows); }

CUresult cuStreamWaitEvent(CUstream s, CUevent e, unsigned flags) {
  ENTER; HANDLE(s, STREAM);
  RULE(!flags && e && e->o.kind == EVENT && e->stream, CUDA_ERROR_INVALID_VALUE, "flags must be 0, and the event live and recorded");
  return enqueue(s, (struct op){.run = run_wait, .src = (char *)e->stream, .rows = e->until});
}

static void drop_copy(struct op *op) {}

static CUresult copy_peer(CUcontext ctx, CUstream s, CUcontext to, CUcontext from, struct op op) {
  HANDLE(s, STREAM);
  op.run = set.drop_peer_copies ? drop_copy : run_copy;
  op.uses[0] = (struct object *)find_memory(to, DEVICE_MEMORY, op.dst, (op.rows - 1) * op.dst_pitch + op.width);
  op.uses[1] = (struct object *)find_memory(from, DEVICE_MEMORY, op.src, (op.rows - 1) * op.src_pitch + op.width);
  RULE(op.uses[0] && op.uses[1], CUDA_ERROR_INVALID_VALUE, "memory is not within one allocation of its context");
  RULE(peer_enabled[to - contexts][from - contexts], CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "with no peer access, it would cross the host");
  set.peer_copies++;
  return enqueue(s, op);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dst, CUcontext to, CUdeviceptr src, CUcontext from, size_t n, CUstream s) {
  ENTER;
  return copy_peer(ctx, s, to, from, LINE(dst, src, n));
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *c, CUstream s) {
  ENTER;
  RULE(c->srcMemoryType == CU_MEMORYTYPE_DEVICE && c->dstMemoryType == CU_MEMORYTYPE_DEVICE && c->Depth == 1 && !c->srcZ && !c->dstZ &&
       !c->srcLOD && !c->dstLOD, CUDA_ERROR_INVALID_VALUE, "the stand-in copies only one plane of device memory");
  RULE(c->Height && c->srcPitch >= c->srcXInBytes + c->WidthInBytes && c->dstPitch >= c->dstXInBytes + c->WidthInBytes,
       CUDA_ERROR_INVALID_VALUE, "a row is longer than its pitch");
  if (set.refuse_rects || c->srcPitch > INT_MAX || c->dstPitch > INT_MAX) return CUDA_ERROR_INVALID_VALUE;
  return copy_peer(ctx, s, c->dstContext, c->srcContext, (struct op){
    .dst = CORNER(dst), .src = CORNER(src), .dst_pitch = c->dstPitch, .src_pitch = c->srcPitch, .width = c->WidthInBytes, .rows = c->Height});
}

/* Devices and contexts. */

CUresult cuInit(unsigned flags) {
  LOCK;
  RULE(!flags, CUDA_ERROR_INVALID_VALUE, "flags must be 0");
  started = !set.init_error;
  return set.init_error;
}

CUresult cuDriverGetVersion(int *version) { LOCK; *version = set.driver_version; return CUDA_SUCCESS; }

CUresult cuGetErrorName(CUresult error, const char **name) {
#define NAME(e) case e: *name = #e; return CUDA_SUCCESS;
  switch (error) {
    NAME(CUDA_ERROR_INVALID_VALUE) NAME(CUDA_ERROR_OUT_OF_MEMORY) NAME(CUDA_ERROR_NO_DEVICE) NAME(CUDA_ERROR_NOT_FOUND)
    NAME(CUDA_ERROR_ILLEGAL_ADDRESS) NAME(CUDA_ERROR_LAUNCH_FAILED) NAME(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
  case CUDA_ERROR_STUB_LIBRARY: return error; /* a stub does nothing at all */
  default: *name = NULL; return CUDA_ERROR_INVALID_VALUE;
  }
}

/* A CUdevice is not its ordinal, to catch code that assumes so. */
#define FIRST_DEVICE 100
#define STARTED LOCK; RULE(started, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded")
#define DEVICE(d) STARTED; d -= FIRST_DEVICE; RULE(d >= 0 && d < set.devices, CUDA_ERROR_INVALID_DEVICE, "no such device")

CUresult cuDeviceGetCount(int *count) { STARTED; *count = set.devices; return CUDA_SUCCESS; }
CUresult cuDeviceGet(CUdevice *d, int ordinal) { STARTED; *d = FIRST_DEVICE + ordinal; return CUDA_SUCCESS; }
CUresult cuDeviceGetName(char *name, int size, CUdevice d) { DEVICE(d); snprintf(name, size, "Stand-in GPU"); return CUDA_SUCCESS; }
CUresult cuDeviceGetUuid_v2(CUuuid *id, CUdevice d) { DEVICE(d); memset(id, 0xC0 + d, sizeof *id); return CUDA_SUCCESS; }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice d) { DEVICE(d); *bytes = set.memory; return CUDA_SUCCESS; }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute which, CUdevice d) {
  DEVICE(d);
  switch (which) {
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: *value = 1024; break;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: *value = 48 << 10; break;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = set.multiprocessors; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: *value = set.compute_mode; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = set.arch / 10; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = set.arch % 10; break;
  case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: *value = 1980000; break;
  case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: *value = 2619000; break;
  case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: *value = 5120; break;
  case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: *value = 2; break;
  default: RULE(false, CUDA_ERROR_INVALID_VALUE, "the stand-in lacks this attribute");
  }
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *ctx, CUdevice d) {
  DEVICE(d);
  *ctx = &contexts[d];
  contexts[d].retained++, set.objects++;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice d) {
  DEVICE(d);
  RULE(contexts[d].retained, CUDA_ERROR_INVALID_CONTEXT, "the context is not retained");
  contexts[d].retained--, set.objects--;
  RULE(contexts[d].retained || !contexts[d].objects, CUDA_SUCCESS, "the context still holds objects");
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  STARTED;
  RULE(ctx && ctx->retained, CUDA_ERROR_INVALID_CONTEXT, "not a live context");
  RULE(depth < 8, CUDA_ERROR_INVALID_VALUE, "contexts are pushed and not popped");
  stack[depth++] = ctx;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *ctx) {
  STARTED;
  RULE(depth > 0, CUDA_ERROR_INVALID_CONTEXT, "no context is current on this thread");
  *ctx = stack[--depth];
  return CUDA_SUCCESS;
}

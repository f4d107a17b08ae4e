/* An OpenCL library that hands every call to the real one, but for what is defined:
 *   NAME    the name of every device, which then passes for a GPU
 *   TYPE    the type that it has instead
 *   WIDTH   the most threads along a block's first axis
 *   ATOMICS the orders and scopes of its atomics
 *   KILL    a function whose commands are accepted, and then given up
 *   NO_WAITING refuses those commands below that have events to wait for */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <string.h>

#ifndef TYPE
#define TYPE CL_DEVICE_TYPE_GPU
#endif
#ifndef KILL
#define KILL ""
#endif
#ifndef NO_WAITING
#define NO_WAITING 0
#endif
#define REAL(f) ((__typeof__(&f))dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #f))

#define ANSWER(answer) { \
    if (value) memcpy(value, &answer, sizeof answer); \
    if (written) *written = sizeof answer; \
    return CL_SUCCESS; \
  }

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info what, size_t size, void *value, size_t *written) {
#ifdef NAME
  const char name[] = NAME;
  const cl_device_type type = TYPE;
  if (what == CL_DEVICE_NAME) ANSWER(name)
  if (what == CL_DEVICE_TYPE) ANSWER(type)
#endif
#ifdef WIDTH
  const size_t sizes[] = {WIDTH, 1024, 1024};
  if (what == CL_DEVICE_MAX_WORK_ITEM_SIZES) ANSWER(sizes)
#endif
#ifdef ATOMICS
  const cl_device_atomic_capabilities atomics = ATOMICS;
  if (what == CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES) ANSWER(atomics)
#endif
  return REAL(clGetDeviceInfo)(id, what, size, value, written);
}

/* As the specification allows, only the event tells: clFinish still succeeds. */
static cl_int give_up(cl_command_queue queue, cl_event *event) {
  cl_context context;
  clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
  if (!event) return CL_SUCCESS;
  *event = clCreateUserEvent(context, NULL);
  return clSetUserEventStatus(*event, CL_OUT_OF_RESOURCES);
}

#define LIST(...) __VA_ARGS__
#define COMMAND(f, parameters, ...) \
  cl_int f(cl_command_queue queue, LIST parameters, cl_uint n, const cl_event *after, cl_event *event) { \
    if (NO_WAITING && n) return CL_INVALID_OPERATION; \
    return strcmp(KILL, #f) ? REAL(f)(queue, __VA_ARGS__, n, after, event) : give_up(queue, event); \
  }
COMMAND(clEnqueueReadBuffer, (cl_mem a, cl_bool b, size_t c, size_t d, void *e), a, b, c, d, e)
COMMAND(clEnqueueFillBuffer, (cl_mem a, const void *b, size_t c, size_t d, size_t e), a, b, c, d, e)
COMMAND(clEnqueueNDRangeKernel, (cl_kernel a, cl_uint b, const size_t *c, const size_t *d, const size_t *e), a, b, c, d, e)

/* A stand-in for libcuda and libnvrtc. The real headers check each function's
 * signature and give it its numbered name, so a wrong symbol is not found. */
#define _GNU_SOURCE
#include <cuda.h>
#include <nvrtc.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "module.h"

#include "state.c"
#include "trace.c"
#include "device.c"
#include "memory.c"
#include "fiber.c"
#include "stream.c"
#include "peer.c"
#include "nvrtc.c"
#include "launch.c"

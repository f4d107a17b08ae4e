//go:build cgo && amd64

#define BITS 32
#define ROUTINES troika_sort_avx2_32
#include "avx2.h"
#include "routines.h"

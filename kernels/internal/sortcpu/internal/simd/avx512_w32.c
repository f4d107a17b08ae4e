//go:build cgo && amd64

#define BITS 32
#define ROUTINES troika_sort_avx512_32
#include "avx512.h"
#include "routines.h"

//go:build cgo && amd64

#define BITS 64
#define ROUTINES troika_sort_avx512_64
#include "avx512.h"
#include "routines.h"

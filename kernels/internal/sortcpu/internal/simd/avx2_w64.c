//go:build cgo && amd64

#define BITS 64
#define ROUTINES troika_sort_avx2_64
#include "avx2.h"
#include "routines.h"

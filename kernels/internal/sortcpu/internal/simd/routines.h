/* Every algorithm, for the instruction set and width that the includer chose. */
#include <string.h>

#define WORD_MAX ((word)(UINT64_MAX >> (65 - BITS)))
#define ALL_LANES ((1u << LANES) - 1)

/* The twins of Rank and Key in package sortkey. */
typedef struct { vec flip, add; } coder;
TS_INLINE coder coder_of(ts_code code) { return (coder){splat(code.flip), splat(code.add)}; }
TS_INLINE vec rank_of(vec keys, coder c) { return add(flip_negative(keys, c.flip), c.add); }
TS_INLINE vec key_of(vec ranks, coder c) { return flip_negative(sub(ranks, c.add), c.flip); }
static const ts_code ranked = {0, 0}; /* the code of what holds ranks already */

#include "network.h"
#include "partition.h"
#include "scan.h"
#include "buckets.h"
#include "quick.h"
#include "tree.h"
#include "merge.h"
#include "filter.h"
#include "prefix.h"
TS_END_TARGET

const ts_routines ROUTINES = {sort, partition, bounds, monotone, descend, merge, count_flags, filter, total, prefix};

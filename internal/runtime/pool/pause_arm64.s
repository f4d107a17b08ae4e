#include "textflag.h"

// YIELD takes no time on most cores; ISB takes some tens of cycles.
TEXT ·pause(SB), NOSPLIT, $0-0
	ISB $15
	RET

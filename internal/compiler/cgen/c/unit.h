/* What a translation unit needs before any function. Warnings are off, so a compiler ignores another's pragmas. */

/* Left to it, gcc gives every address its own counter and runs out of registers. */
#pragma GCC optimize("no-ivopts")

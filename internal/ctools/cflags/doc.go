// Package cflags searches for the compiler flags that make a C program fastest.
//
// The search holds a champion, and a candidate replaces it only by winning a duel
// of alternating runs, so that a machine whose speed drifts misleads neither.
// It first settles the few choices that matter most, then screens the compiler's
// hundreds of other flags in small groups, combines the promising ones, and drops
// every flag that the winner does not need. Every run of every build must give
// the output and exit status of the -O2 build.
package cflags

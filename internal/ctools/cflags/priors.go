package cflags

import "strings"

// changesMeaning are parts of the names of gcc's "optimizations" that alter what a program
// computes, its ABI or its hardening, or that are not optimisations at all.
var changesMeaning = strings.Fields(`
	math signed-zeros signaling-nans cx- float-store single-precision fp- excess-precision
	short- pack-struct struct-return wrapv trapv exceptions unwind data-races finite-loops strict-
	delete-null-pointer semantic-interposition unconstrained-commons toplevel-reorder unreachable
	stack-protector stack-check stack-clash harden auto-var-init zero-call zero-init live-patching patchable
	var-tracking branch-probabilities profile opt-info save-optimization parallelize
	rtti threadsafe nothrow lifetime-dse keep-gc simple-inlines devirtualize delayed-branch section-anchors`)

// idleParameters are parts of the names of parameters that do not bear on the speed of C.
var idleParameters = strings.Fields(`
	analyzer asan hwasan tsan sanitiz ggc- lto- openacc cxx- hash-table ssp- stack-clash debug vartrack
	devirt parloops graphite tm- gimple-fe canonical-types uninit destructive constructive profile-func
	data-races integer-share min-size-for-stack-sharing lazy-modules`)

// likely gives extra weight to the flags that most often decide a program's speed. The first match counts.
var likely = []struct {
	weight float64
	parts  []string
}{
	{25, strings.Fields(`unroll-all-loops max-unroll-times max-unrolled-insns max-average-unrolled max-completely-peel
		tree-loop-vectorize tree-slp-vectorize vect-cost-model inline-insns-auto early-inlining-insns align-loops
		schedule-insns sched-pressure if-conversion tree-pre ivopts tracer inline-threshold unroll-count force-vector`)},
	{8, strings.Fields(`inline-insns inline-unit inline-min-speedup inline-functions align- peel-loops split-paths split-loops
		unswitch unroll-and-jam unroll-jam loop-interchange loop-nest loop-distribut predictive-com prefetch-loop tree-ter
		tree-reassoc tree-partial-pre tree-sink tree-ch tree-loop-if tree-loop-im tree-dominator code-hoisting thread-jumps gcse
		rename-registers variable-expansion reorder-blocks crossjumping tail-merge jump-tables ipa-pta ipa-cp-clone
		ira-algorithm ira-region ira-loop live-range guess-branch vect-epilogues avoid-fma rtl-if-conversion
		goto-duplication hot-bb-count plt vectorize unroll-threshold unroll-runtime`)},
}

func priorWeight(name string, otherwise float64) float64 {
	for _, group := range likely {
		if containsAny(name, group.parts) {
			return group.weight
		}
	}
	return otherwise
}

// Clang lists every option of every pass, experimental and unsound ones too, and gives
// no ranges. These are the settled ones, with values that span the useful range.
var (
	clangSwitches = strings.Fields(`vectorize slp-vectorize jump-tables omit-frame-pointer plt
		optimize-sibling-calls inline-functions split-machine-functions`)
	llvmValues = map[string]string{
		"inline-threshold":                "50 500 1000 3000",
		"inlinehint-threshold":            "1000 3000",
		"hot-callsite-threshold":          "500 10000",
		"unroll-threshold":                "50 600 2000",
		"unroll-partial-threshold":        "0 100 400",
		"unroll-count":                    "2 4 8",
		"unroll-max-count":                "2 4 16",
		"unroll-runtime":                  "true false",
		"unroll-allow-partial":            "true false",
		"force-vector-width":              "2 4 8 16",
		"force-vector-interleave":         "1 2 4 8",
		"vectorizer-maximize-bandwidth":   "true",
		"enable-epilogue-vectorization":   "false",
		"enable-interleaved-mem-accesses": "true false",
		"slp-threshold":                   "-5 5 20",
		"jump-threading-threshold":        "0 20 100",
		"tail-dup-size":                   "0 6 20",
		"tail-dup-placement-threshold":    "0 6 20",
		"phi-node-folding-threshold":      "0 4 16",
		"align-all-functions":             "5 6",
		"align-all-nofallthru-blocks":     "4 5",
		"enable-misched":                  "false",
		"enable-post-misched":             "false",
		"enable-load-pre":                 "false",
		"x86-cmov-converter":              "false",
		"disable-lsr":                     "true",
	}
)

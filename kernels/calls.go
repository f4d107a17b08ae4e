package kernels

import (
	"context"

	"github.com/troika/troika/hybrid"
)

// ScanCall returns a call that does what [Scan] does.
func ScanCall[T Summable](dst, src *hybrid.Array[T]) hybrid.Call {
	args := arguments{output("dst", dst), input("src", src)}
	if _, err := vectors("ScanCall", dst, src); err != nil {
		return hybrid.Refuse(err)
	}
	if err := args.check("ScanCall"); err != nil && !inPlace(dst, src) {
		return hybrid.Refuse(err)
	}
	return args.call(func() error { return Scan(context.Background(), args.runtime(), dst, src) })
}

// inPlace reports whether two arrays of one length are the same, or wrap the same slice.
func inPlace[T any](dst, src *hybrid.Array[T]) bool {
	to, from := handle(dst).Array().Home, handle(src).Array().Home
	return dst == src || to != nil && from != nil && to.Data == from.Data
}

// SortCall returns a call that does what [SortArray] does.
func SortCall[K Key](keys *hybrid.Array[K], variant ...SortVariant) hybrid.Call {
	args := arguments{output("keys", keys)}
	if err := args.check("SortCall"); err != nil {
		return hybrid.Refuse(err)
	}
	named, err := oneOf(variant, QuickSort, RadixSort, ShellSort)
	if err != nil {
		return hybrid.Refuse(blame("SortCall", err))
	}
	return args.call(func() error { return SortArray(context.Background(), args.runtime(), keys, SortVariant(named)) })
}

// SortPairsCall returns a call that does what [SortPairsArray] does.
func SortPairsCall[K, V Key](keys *hybrid.Array[K], values *hybrid.Array[V]) hybrid.Call {
	args := arguments{output("keys", keys), output("values", values)}
	if err := args.check("SortPairsCall"); err != nil {
		return hybrid.Refuse(err)
	}
	if err := sameLength("SortPairsCall", args[0], args[1]); err != nil {
		return hybrid.Refuse(err)
	}
	return args.call(func() error { return SortPairsArray(context.Background(), args.runtime(), keys, values) })
}

// SearchCall returns a call that does what [SearchArray] does.
func SearchCall[K Key](sorted, wanted *hybrid.Array[K], at *hybrid.Array[int], variant ...SearchVariant) hybrid.Call {
	args, err := searchArguments("SearchCall", sorted, wanted, at)
	if err != nil {
		return hybrid.Refuse(err)
	}
	named, err := oneOf(variant, BinarySearch, InterpolationSearch, TreeSearch)
	if err != nil {
		return hybrid.Refuse(blame("SearchCall", err))
	}
	return args.call(func() error {
		return SearchArray(context.Background(), args.runtime(), sorted, wanted, at, SearchVariant(named))
	})
}

// SearchCall returns a call that does what [Index.SearchArray] does.
func (x *Index[K]) SearchCall(wanted *hybrid.Array[K], at *hybrid.Array[int]) hybrid.Call {
	if x == nil || x.rt == nil {
		return hybrid.Refuse(badArgument("Index.SearchCall", "make an Index with NewIndex"))
	}
	args, err := searchArguments("Index.SearchCall", x.keys, wanted, at)
	if err != nil {
		return hybrid.Refuse(err)
	}
	return args.call(func() error { return x.SearchArray(context.Background(), wanted, at) })
}

func searchArguments[K Key](function string, sorted, wanted *hybrid.Array[K], at *hybrid.Array[int]) (arguments, error) {
	args := arguments{output("at", at), input("sorted", sorted), input("wanted", wanted)}
	if err := args.check(function); err != nil {
		return nil, err
	}
	return args, sameLength(function, args[2], args[0])
}

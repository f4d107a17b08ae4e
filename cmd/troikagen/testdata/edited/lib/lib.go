package lib

import "math/bits"

const Limit = 1e9 // edit: 1e9 => 2e9

const step = 3 // edit: 3 => 4

var bias = [2]float64{1, 2} // edit: 2} => 3}

var Base = 1.0 // edit: 1.0 => 3.0

var derived = 2 * Base

func Derived() float64 { return derived }

func Half(x float64) float64 { return x / 2 } // edit: / 2 => / 4

func Step(x float64) float64 { return x + step }

func Bias(i int) float64 { return bias[i&1] }

func Same(i int) float64 { return float64(bits.OnesCount(uint(i))) } // edit: OnesCount( => OnesCount( /* of i */

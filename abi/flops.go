package abi

// Flops is some of a point's float arithmetic: Count operations in each trip of some nested
// loops. An addition, subtraction, multiplication, division or square root counts one, and a
// fused multiply-add two. Of two branches the longer counts.
type Flops struct {
	Count  int
	Single bool    // they are on float32
	Trips  []*Expr // of each loop round them; Unknown if the data decides
}

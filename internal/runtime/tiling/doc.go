// Package tiling lays the calls of a chain over one grid, and cuts that grid
// into pieces and tiles that can run several calls and steps at a time.
//
// Every point of every call and every element of every array gets a position
// on the grid, whose axes are those of the chain's largest call. How far a
// call reaches from a point's position then bounds every dependence, whatever
// the ranks, strides and scales involved. The package is pure.
package tiling

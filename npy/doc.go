// Package npy loads and saves arrays in NumPy's .npy and .npz formats.
//
// Data moves straight between the file and the array, so neither direction needs
// a second copy in memory. The exception is a file in Fortran order.
package npy

// Trial runs one trial of remote workers for the benchmark, and prints its figures as JSON.
// It is the coordinator, and starts copies of itself as the machines.
package main

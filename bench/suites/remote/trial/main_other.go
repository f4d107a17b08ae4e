//go:build !linux

package main

import "log"

func main() { log.Fatal("the trials need Linux") }

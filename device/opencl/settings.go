package opencl

import "os"

// settings are variables of the environment, which is all that these drivers listen to.
var settings = map[string]string{
	// PoCL then launches the machine code of a program's binary. By default it compiles
	// a kernel again inside the first launch of each size of block, where nothing can
	// cancel the wait.
	"POCL_WORK_GROUP_SPECIALIZATION": "0",

	// Intel's CPU driver then installs no crash handler. One that meets a nil
	// dereference in Go, in the moment before it is removed, ends the program.
	"CL_DISABLE_STACK_TRACE": "1",
}

// applySettings sets those that the user has not. Drivers may read them as they start.
func applySettings() error {
	for name, value := range settings {
		if os.Getenv(name) != "" {
			continue
		}
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

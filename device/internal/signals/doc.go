// Package signals undoes the signal handlers that drivers install.
//
// PoCL and the LLVM inside it take over SIGSEGV, SIGINT and others when they
// start and when they compile. Go needs those signals for panics and
// os/signal, and needs every handler to run on the alternate stack.
package signals

// Package remote lets other machines join and leave the jobs of a
// [schedule.Scheduler] while they run, over NATS.
//
// The program that owns the scheduler calls [Listen], which starts a NATS server
// or uses an existing one, and gives a URL. A copy of the program on any machine
// calls [Join] with that URL, and its CPU and GPUs become workers. A machine that
// is killed, frozen or cut off loses its chunks to the others, and may come back.
// Each task's result is committed exactly once.
//
// Inputs and results arrive exactly, unexported fields included, or give an error
// that names the field. Types of your own must be given to [encoding/gob.Register]
// on both sides. Only data crosses the network, never code.
//
// The URL holds a secret, which a machine needs in order to join, and the
// coordinator's public key. All that passes between them is encrypted.
//
// No other package of Troika's links NATS.
package remote

// MaxSize is the limit on a job's Input and on a chunk's result, in bytes as they
// are encoded. A long string, or a slice of bytes or numbers, takes its size in memory.
const MaxSize = 256 << 20

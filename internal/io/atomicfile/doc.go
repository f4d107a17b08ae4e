// Package atomicfile replaces files and makes folders so that a reader sees the whole
// result or none of it, and so that a writer which is killed leaves no litter.
//
// On Linux a file has no name while it is written, so the system frees it if the
// writer dies. It needs a temporary name only for the instant before it replaces
// another. On other systems, and on file systems such as NFS, it has that name from
// the start. Each write removes the temporary files of dead writers from its folder.
package atomicfile

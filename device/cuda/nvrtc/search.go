package nvrtc

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
)

// searchPath returns where a library may be, best first.
func searchPath(name string) []string {
	toolkits := []string{os.Getenv("CUDA_PATH"), os.Getenv("CUDA_HOME"), os.Getenv("CONDA_PREFIX"), "/usr/local/cuda"}
	paths := append([]string{name}, glob(toolkits, name, "lib64", "lib", "bin", "bin/x64", "Library/bin")...)
	// The wheels of release 13 share one folder, such as nvidia/cu13. Earlier ones have nvidia/cuda_nvrtc.
	return append(paths, glob(pythonPackages(), name, "nvidia/cu*/lib", "nvidia/cu*/bin", "nvidia/cu*/bin/x86_64")...)
}

// pythonPackages returns the folders into which pip may have installed.
func pythonPackages() []string {
	prefixes := []string{os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX"), os.Getenv("PYTHONUSERBASE")}
	folders := filepath.SplitList(os.Getenv("PYTHONPATH"))
	if runtime.GOOS == "windows" {
		prefixes = append(prefixes, os.Getenv("APPDATA"), os.Getenv("LOCALAPPDATA"))
		return append(folders, glob(prefixes, "site-packages", "Lib", "Python3*", "Python/Python3*", "Programs/Python/Python3*/Lib")...)
	}
	if python, err := exec.LookPath("python3"); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(python)))
	}
	prefixes = append(prefixes, filepath.Join(os.Getenv("HOME"), ".local"), "/usr/local", "/usr")
	return append(folders, glob(prefixes, "*-packages", "lib/python3*", "lib64/python3*")...)
}

// glob returns what matches root/dir/name. A root is no pattern, and is passed over
// unless it is absolute, so that the working directory supplies no code.
func glob(roots []string, name string, dirs ...string) (paths []string) {
	for _, root := range roots {
		if !filepath.IsAbs(root) {
			continue
		}
		for _, dir := range dirs {
			matches, _ := fs.Glob(os.DirFS(root), path.Join(dir, name)) // only a malformed pattern fails
			for _, match := range matches {
				paths = append(paths, filepath.Join(root, match))
			}
		}
	}
	return paths
}

//go:build linux

package nvrtc

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPipsCopyIsFound(t *testing.T) {
	for variable, file := range map[string]string{
		"VIRTUAL_ENV":    "lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
		"CONDA_PREFIX":   "lib/python3.13/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
		"PYTHONUSERBASE": "lib/python3.11/dist-packages/nvidia/cu13/lib/libnvrtc.so.13",
		"HOME":           ".local/lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.11.2",
		"PYTHONPATH":     "nvidia/cu13/lib/libnvrtc.so.13",
	} {
		t.Run(variable, func(t *testing.T) {
			root := filepath.Join(t.TempDir(), "env[1]")
			library := filepath.Join(root, file)
			require.NoError(t, os.MkdirAll(filepath.Dir(library), 0o700))
			require.NoError(t, os.WriteFile(library, nil, 0o600))
			t.Setenv(variable, root)
			require.Contains(t, searchPath(filepath.Base(file)), library)

			t.Chdir(root)
			t.Setenv(variable, ".")
			require.NotContains(t, searchPath(filepath.Base(file)), file)
		})
	}
}

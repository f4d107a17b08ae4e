package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
)

// Child is a measurement that needs a process of its own: the first call of
// something, peak memory, or a driver that reads its settings only once.
type Child struct {
	Name string // unique among children
	Run  func(ctx context.Context, args []int) ([]float64, error)
}

type childResult struct {
	Values  []float64
	Skipped string
}

// Spawn runs c, which its suite must list, in a new copy of this program.
// env holds further KEY=value settings.
func (b *B) Spawn(c *Child, env []string, args ...int) ([]float64, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(b.ctx, self, "-child", c.Name, "--")
	for _, arg := range args {
		cmd.Args = append(cmd.Args, strconv.Itoa(arg))
	}
	cmd.Env = slices.Concat(os.Environ(), env)
	out, err := output(cmd)
	if err != nil {
		return nil, err
	}
	var result childResult
	if err := json.Unmarshal([]byte(out), &result); err != nil {
		return nil, fmt.Errorf("child %s printed %q: %w", c.Name, out, err)
	}
	if result.Skipped != "" {
		return nil, notMeasured(result.Skipped)
	}
	return result.Values, nil
}

// RunChild is the other end of Spawn.
func RunChild(ctx context.Context, w io.Writer, suites []Suite, name string, args []string) (err error) {
	numbers := make([]int, len(args))
	for i, arg := range args {
		if numbers[i], err = strconv.Atoi(arg); err != nil {
			return err
		}
	}
	for _, suite := range suites {
		for _, c := range suite.Children {
			if c.Name != name {
				continue
			}
			var result childResult
			result.Values, err = c.Run(ctx, numbers)
			if reason, ok := errors.AsType[notMeasured](err); ok {
				result.Skipped = string(reason)
			} else if err != nil {
				return err
			}
			return json.NewEncoder(w).Encode(result)
		}
	}
	return fmt.Errorf("no suite lists a child named %q", name)
}

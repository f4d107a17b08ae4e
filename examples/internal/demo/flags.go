package demo

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
)

// maxCount keeps products of a few counts within an int.
const maxCount = 1 << 40

// Count defines a flag for a whole number no less than least. The default may
// be out of that range, to stand for "not given".
func Count(flags *flag.FlagSet, name string, value, least int, usage string) *int {
	if value >= least {
		usage += fmt.Sprintf(" (default %d)", value)
	}
	flags.Func(name, usage, func(text string) (err error) {
		if value, err = strconv.Atoi(text); err != nil || value < least || value > maxCount {
			return fmt.Errorf("want a whole number from %d to %d", least, maxCount)
		}
		return nil
	})
	return &value
}

// Positive defines a flag for a finite number above zero.
func Positive(flags *flag.FlagSet, name string, value float64, usage string) *float64 {
	if value > 0 {
		usage += fmt.Sprintf(" (default %g)", value)
	}
	flags.Func(name, usage, func(text string) (err error) {
		if value, err = strconv.ParseFloat(text, 64); err != nil || !(value > 0) || math.IsInf(value, 0) {
			return errors.New("want a finite number above 0")
		}
		return nil
	})
	return &value
}

// Output defines a flag for a file to write at the end. A path that cannot be
// right is refused at once, rather than after the work has been done.
func Output(flags *flag.FlagSet, name, usage string) *string {
	var path string
	flags.Func(name, usage, func(text string) error {
		if info, err := os.Stat(filepath.Dir(text)); err != nil || !info.IsDir() {
			return fmt.Errorf("there is no directory %s", filepath.Dir(text))
		}
		if info, err := os.Stat(text); err == nil && info.IsDir() {
			return errors.New("that is a directory; name a file")
		}
		path = text
		return nil
	})
	return &path
}

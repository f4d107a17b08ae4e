package testenv

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/troika/troika/device"
)

// Open opens a device until the test ends.
func Open(t testing.TB, found device.Found) device.Device {
	t.Helper()
	dev, err := found.Open()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, dev.Close()) })
	return dev
}

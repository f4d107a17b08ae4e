package cpu

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestReadCaches(t *testing.T) {
	dir := fstest.MapFS{}
	for index, line := range []string{"1 Data 48K 1,00000001", "1 Instruction 32K 1,00000001", "2 Unified 2048K 1,00000001", "3 Unified 32768K ff,000000ff", "4 Unified large 1"} {
		for i, name := range []string{"level", "type", "size", "shared_cpu_map"} {
			dir[fmt.Sprintf("index%d/%s", index, name)] = &fstest.MapFile{Data: []byte(strings.Fields(line)[i] + "\n")}
		}
	}
	c := readCaches(dir)
	assert.Equal(t, Caches{Cache{48 << 10, 2}, Cache{2 << 20, 2}, Cache{32 << 20, 16}}, c)
	assert.Equal(t, 8<<20, c.Shared(4))
	assert.Equal(t, 16<<20, Caches{L2: Cache{1 << 20, 1}, Last: Cache{300 << 20, 2}}.Shared(2))
	assert.Equal(t, 2<<20, c.Last.Part(64), "further threads have caches of their own")

	assert.Zero(t, readCaches(fstest.MapFS{}))
	assert.GreaterOrEqual(t, DataCaches().Last.Bytes, DataCaches().L1.Bytes)
}

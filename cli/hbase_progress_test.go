package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/internal/hbase"
)

func TestProgressCountsTheScansRegionsAndDrawsOnlyOnATerminal(t *testing.T) {
	var regions []hbase.Location
	for _, start := range []string{"", "b", "c", "d", "e", "f"} {
		regions = append(regions, hbase.Location{Start: []byte(start)})
	}
	var out, messages strings.Builder
	p := startProgress(&out, &messages, regions, hbase.Scan{Start: []byte("b"), Stop: []byte("f")})
	require.NoError(t, p.print([]byte("b1"), []byte("1\n")))
	require.NoError(t, p.print([]byte("d"), []byte("2\n")))
	require.NoError(t, p.finish(false))

	assert.Equal(t, "1\n2\n", out.String())
	assert.Empty(t, messages.String())
	assert.Equal(t, "[============  >         ] 2 rows, region 3/4, 1 rows/s, 2s", p.line(false, 2*time.Second))
}

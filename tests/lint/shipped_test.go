package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// shipped returns the text of the repository's files that match the patterns, by a name without slashes.
func shipped(t *testing.T, patterns ...string) map[string]string {
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(connect.Root, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			files[strings.ReplaceAll(strings.TrimPrefix(path, connect.Root+"/"), "/", "_")] = string(text)
		}
	}
	return files
}

func TestShippedPipelines(t *testing.T) {
	t.Parallel()
	complaints, passed := lint(t, shipped(t, "examples/*.yaml", "bench/jobs/*.yaml"))
	require.True(t, passed, complaints)
}

var yamlBlock = regexp.MustCompile("(?ms)^ *```ya?ml\n(.*?)^ *```")

func TestPipelinesInTheDocs(t *testing.T) {
	t.Parallel()
	blocks := map[string]string{}
	for name, page := range shipped(t, "README.md", "docs/*.md") {
		for _, match := range yamlBlock.FindAllStringSubmatchIndex(page, -1) {
			// Blank lines stand in for the page above, so that a complaint has the page's line.
			above := strings.Count(page[:match[2]], "\n")
			blocks[fmt.Sprintf("%s.%d.yaml", name, above)] = strings.Repeat("\n", above) + page[match[2]:match[3]]
		}
	}
	require.NotEmpty(t, blocks)
	complaints, passed := lint(t, blocks)
	require.True(t, passed, complaints)
}

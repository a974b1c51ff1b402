package totals

import (
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
)

// Every pattern of up to three tokens is compared with every other, by what the server's own matching selects.
func TestSubjectsRelateAsTheServerMatchesThem(t *testing.T) {
	grow := func(tokens []string, most int) []string {
		all := slices.Clone(tokens)
		for i := 0; i < len(all); i++ {
			if strings.Count(all[i], ".") < most-1 && !strings.HasSuffix(all[i], ">") {
				for _, token := range tokens {
					all = append(all, all[i]+"."+token)
				}
			}
		}
		return all
	}
	patterns, subjects := grow([]string{"a", "b", "*", ">"}, 3), grow([]string{"a", "b", "c"}, 4)
	for _, first := range patterns {
		for _, second := range patterns {
			shared, onlySecond := 0, 0
			for _, subject := range subjects {
				switch {
				case !server.SubjectsCollide(second, subject):
				case server.SubjectsCollide(first, subject):
					shared++
				default:
					onlySecond++
				}
			}
			want := overlapping
			if shared == 0 {
				want = apart
			} else if onlySecond == 0 {
				want = covering
			}
			require.Equal(t, want, relate("S "+first, "S "+second), "%s and %s", first, second)
		}
	}
	require.Equal(t, covering, relate("S", "S a b.*"))
	require.Equal(t, overlapping, relate("S a c", "S a b"))
	require.Equal(t, unrelated, relate("S a", "T a"))
}

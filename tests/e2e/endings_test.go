//go:build integration

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAWrapperRoundAFileDoesNotTakeAHaltForItsEnd(t *testing.T) {
	t.Parallel()
	const file = `{file: {paths: ["${IN}"]}}` // with the default scanner
	for name, input := range map[string]string{
		"read_until": `{read_until: {check: 'this.id == "none"', input: ` + file + `}}`,
		"sequence":   `{sequence: {inputs: [` + file + `, {generate: {count: 1, mapping: 'root = {"id": "a", "n": 9}'}}]}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "f")
			s.give(`{"id":"a","n":1}`, badLine)
			s.requireFailure(s.start(pipeline(input, upsert(twoColumns))), "bad message number 2")
			s.requireCells(cells{"a f:n": i32(1)})
		})
	}
}

func TestASlowOutputIsNotTakenForAnIdleTopic(t *testing.T) {
	s := newScene(t, "f")
	s.createTopic(1)
	s.produce(0, `{"id":"a","n":1}`)
	input := `{read_until: {idle_timeout: 8s, input: ` + fromKafka(inGroup) + `}}`
	s.requireFailure(s.start(pipeline(input, upsert(twoColumns), `{sleep: {duration: 9s}}`)), "`idle_timeout` ran out")
	s.produce(0, `{"id":"a","n":2}`)
	s.run(pipeline(input, upsert(twoColumns)))
	require.Equal(t, cells{"a f:n": i32(2)}, s.cellsOf(s.name))
}

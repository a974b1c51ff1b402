package workload_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/workload"
)

func TestChangesFollowEachRow(t *testing.T) {
	rows, ops := map[string]map[string]any{}, map[string]int{}
	for key, value := range workload.Changes(workload.Orders(100, 1000, 1), 50, 1) {
		var event struct {
			Op            string
			Before, After map[string]any
		}
		require.NoError(t, json.Unmarshal(value, &event))
		require.Equal(t, rows[string(key)], event.Before)
		require.Equal(t, event.Op == "c", event.Before == nil)
		require.Equal(t, event.Op == "d", event.After == nil)
		rows[string(key)] = event.After
		ops[event.Op]++
	}
	require.Len(t, ops, 3)
}

func TestShapes(t *testing.T) {
	only := func(records func(func(key, value []byte) bool)) (record map[string]any) {
		for key, value := range records {
			require.NoError(t, json.Unmarshal(value, &record))
			require.Equal(t, string(key), record["order_id"])
		}
		return record
	}
	require.Len(t, only(workload.Wide(200, 1, 1)), 201)
	require.Len(t, only(workload.Large(1000, 1, 1))["status"], 1000)
	require.Len(t, only(workload.Tagged(1, 1))["tags"], 5)
}

package workload_test

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/workload"
)

// The benchmark's cache hits and merges depend on these shares.
func TestFewCustomersPlaceMostOrders(t *testing.T) {
	const customers, orders = 2000, 50000
	rank := map[string]int{}
	for key, value := range workload.Customers(customers, 1) {
		require.True(t, json.Valid(value), "%s", value)
		rank[string(key)] = len(rank)
	}
	require.Len(t, rank, customers)

	var hot, unknown float64
	ids := map[string]bool{}
	for key, value := range workload.Orders(customers, orders, 1) {
		var order struct {
			ID       string `json:"order_id"`
			Customer string `json:"customer_id"`
		}
		require.NoError(t, json.Unmarshal(value, &order))
		require.Equal(t, string(key), order.Customer)
		ids[order.ID] = true
		if n, known := rank[order.Customer]; !known {
			unknown++
		} else if n < customers*15/100 {
			hot++
		}
	}
	require.Len(t, ids, orders)
	require.InDelta(t, 0.90+0.09*0.15, hot/orders, 0.005)
	require.InDelta(t, 0.01, unknown/orders, 0.002)
}

func TestTheSeedFixesTheData(t *testing.T) {
	orders := func(seed uint64) map[string]bool {
		set := map[string]bool{}
		for _, value := range workload.Orders(100, 100, seed) {
			set[string(value)] = true
		}
		return set
	}
	require.True(t, maps.Equal(orders(1), orders(1)))
	require.False(t, maps.Equal(orders(1), orders(2)))
}

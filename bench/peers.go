package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/big"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"

	"github.com/connect/connect/internal/hbase"
)

// The peers read orders from their standard input. They look rows up without rendering them, which favours them.
const (
	gohbasePeer  = "gohbase"
	multiGetPeer = "multi-get"
	foundMark    = "rows found:"

	gohbaseWorkers = 4000
	// The server refuses calls with many more Gets.
	gohbaseCallSize = 500
	// internal/hbase considers a range scan from 200 keys of a region.
	multiGetKeys, multiGetWorkers = 199, 16
)

var customerColumns = map[string][]string{"info": {"country", "name", "tier"}, "limits": {"credit_limit", "updated_at"}}

type order struct {
	ID       string  `json:"order_id"`
	Customer string  `json:"customer_id"`
	Amount   float64 `json:"amount"`
	Quantity uint32  `json:"quantity"`
	Status   string  `json:"status"`
	Time     string  `json:"order_ts"`
}

func runPeer(ctx context.Context, name string) error {
	var readErr error
	input := func(yield func(order) bool) {
		lines := bufio.NewScanner(os.Stdin)
		for lines.Scan() {
			var o order
			if readErr = json.Unmarshal(lines.Bytes(), &o); readErr != nil || !yield(o) {
				return
			}
		}
		readErr = lines.Err()
	}
	var found atomic.Int64
	var err error
	switch quorum := os.Getenv("ZOOKEEPER"); name {
	case gohbasePeer:
		client := gohbase.NewClient(quorum, gohbase.RpcQueueSize(gohbaseCallSize), gohbase.FlushInterval(5*time.Millisecond))
		defer client.Close()
		work := func(ctx context.Context, o order) error { return gohbaseGet(ctx, client, o, &found) }
		if os.Getenv("JOB") == "write" {
			work = func(ctx context.Context, o order) error { return gohbasePut(ctx, client, o) }
		}
		err = concurrently(ctx, gohbaseWorkers, input, work)
	case multiGetPeer:
		err = multiGet(ctx, quorum, input, &found)
	default:
		err = fmt.Errorf("there is no peer %q", name)
	}
	fmt.Println(foundMark, found.Load())
	return errors.Join(err, readErr)
}

// gohbasePut stores the cells that jobs/write.yaml does.
func gohbasePut(ctx context.Context, client gohbase.Client, o order) error {
	placed, err := time.Parse(time.DateTime, o.Time)
	if err != nil {
		return err
	}
	// A decimal is its scale and then its shortest two's complement, which has room for a sign bit.
	cents := big.NewInt(int64(math.Round(o.Amount * 100)))
	put, err := hrpc.NewPutStr(ctx, ordersTable.name, o.ID, map[string]map[string][]byte{"o": {
		"customer_id": []byte(o.Customer),
		"amount":      append([]byte{0, 0, 0, 2}, cents.FillBytes(make([]byte, cents.BitLen()/8+1))...),
		"quantity":    binary.BigEndian.AppendUint32(nil, o.Quantity),
		"status":      []byte(o.Status),
		"order_ts":    binary.BigEndian.AppendUint64(nil, uint64(placed.UnixMilli())),
	}})
	if err == nil {
		_, err = client.Put(put)
	}
	return err
}

func gohbaseGet(ctx context.Context, client gohbase.Client, o order, found *atomic.Int64) error {
	get, err := hrpc.NewGetStr(ctx, customersTable.name, o.Customer, hrpc.Families(customerColumns))
	if err != nil {
		return err
	}
	row, err := client.Get(get)
	if err == nil && len(row.Cells) > 0 {
		found.Add(1)
	}
	return err
}

// multiGet is Gets at their best: each key of the whole input once, in sorted calls.
func multiGet(ctx context.Context, quorum string, input func(func(order) bool), found *atomic.Int64) error {
	uses := map[string]int64{}
	for o := range input {
		uses[o.Customer]++
	}
	reader := newReader(quorum, customersTable.name, customerColumns)
	defer reader.Close()
	return concurrently(ctx, multiGetWorkers, slices.Chunk(slices.Sorted(maps.Keys(uses)), multiGetKeys), func(ctx context.Context, keys []string) error {
		return reader.get(ctx, keys, func(key string) { found.Add(uses[key]) })
	})
}

// A reader asks which rows of a table exist, through connect's wire client.
type reader struct {
	*hbase.Client
	table    *hbase.Table
	families []hbase.Family
}

func newReader(quorum, table string, columns map[string][]string) *reader {
	config := hbase.DefaultConfig()
	config.Quorum, config.User = []string{quorum}, "bench"
	r := &reader{Client: hbase.NewClient(config, silent{})}
	r.table = r.Table(hbase.TableName(table))
	for name, qualifiers := range columns {
		family := hbase.Family{Name: []byte(name)}
		for _, qualifier := range qualifiers {
			family.Qualifiers = append(family.Qualifiers, []byte(qualifier))
		}
		r.families = append(r.families, family)
	}
	return r
}

// get takes sorted keys, and calls exists concurrently.
func (r *reader) get(ctx context.Context, keys []string, exists func(key string)) error {
	errs := make([]error, len(keys))
	lookup := hbase.Lookup{Families: r.families, Limit: 10, Done: func(i int, row hbase.Row, err error) {
		if errs[i] = err; row.Exists() {
			exists(keys[i])
		}
	}}
	for _, key := range keys {
		lookup.Keys = append(lookup.Keys, []byte(key))
	}
	r.table.Get(ctx, lookup)
	return errors.Join(errs...)
}

type silent struct{}

func (silent) Infof(string, ...any)         {}
func (silent) Warnf(string, ...any)         {}
func (silent) Errorf(string, ...any)        {}
func (silent) Called(string, time.Duration) {}
func (silent) Retried(string)               {}

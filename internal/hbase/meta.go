package hbase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/tsuna/gohbase/pb"
)

const metaTable = "hbase:meta"

var (
	errUnassigned = errors.New("a region has no server at the moment")

	metaStateColumn   = Family{Name: []byte("table"), Qualifiers: [][]byte{[]byte("state")}}
	metaRegionColumns = Family{Name: []byte("info"), Qualifiers: [][]byte{[]byte("regioninfo"), []byte("server")}}
)

// scanMeta makes one attempt, and another at once if hbase:meta has moved since it was last read.
func (c *Client) scanMeta(ctx context.Context, scan Scan, begin func(), visit func(Row) error) error {
	for stale := c.metaServer.peek() != ""; ; stale = false {
		address, err := c.metaServer.get(ctx, c, c.findMetaServer)
		if err != nil {
			return err
		}
		begin()
		s := scanner{client: c, operation: "meta", scan: scan, visit: visit}
		if _, err = s.scanRegion(ctx, &region{name: []byte(metaTable + ",,1"), server: address}); err == nil {
			return nil
		}
		if c.metaServer.drop(address); !stale {
			return fmt.Errorf("reading %s: %w", metaTable, err)
		}
	}
}

// loadRegions reads all of a table's regions. In hbase:meta they follow the row that holds the table's state.
func (c *Client) loadRegions(ctx context.Context, name TableName) (*regionMap, error) {
	var regions regionMap
	var exists, disabled bool
	scan := Scan{Start: []byte(name), Stop: []byte(name + " ,,"), Families: []Family{metaRegionColumns, metaStateColumn}, CacheBlocks: true}
	err := c.scanMeta(ctx, scan, func() { regions = nil }, func(row Row) error {
		exists = true
		if string(row.Key) == string(name) {
			disabled = isDisabled(row)
			return nil
		}
		r, err := parseRegion(row)
		if r != nil {
			r.calls = make(chan struct{}, c.config.MaxRegionCalls)
			regions = append(regions, r)
		}
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case disabled:
		return nil, setupErrorf("table %s is disabled", name)
	case !exists:
		return nil, &missingTableError{setupErrorf("table %s does not exist%s", name, c.describeTables(ctx, name))}
	}
	slices.SortStableFunc(regions, func(a, b *region) int { return bytes.Compare(a.start, b.start) })
	return &regions, nil
}

type missingTableError struct{ error }

func (e *missingTableError) Unwrap() error { return e.error }

// isDisabled reads a TableState, whose first field is 1 for disabled and 2 for disabling.
func isDisabled(row Row) bool {
	for cell := range row.Cells() {
		if state := (fieldReader{rest: cell.Value}); state.find(1) {
			return state.varint == 1 || state.varint == 2
		}
	}
	return false
}

// parseRegion returns nil for a region that serves nothing, such as a split's parent.
func parseRegion(row Row) (*region, error) {
	var info pb.RegionInfo
	var server string
	for cell := range row.Cells() {
		switch string(cell.Qualifier) {
		case "regioninfo":
			if err := unmarshalMagic(cell.Value, &info); err != nil {
				return nil, err
			}
		case "server":
			if colon := bytes.LastIndexByte(cell.Value, ':'); colon > 0 {
				server = net.JoinHostPort(strings.Trim(string(cell.Value[:colon]), "[]"), string(cell.Value[colon+1:]))
			}
		}
	}
	if info.RegionId == nil || info.GetOffline() || info.GetSplit() || server == "" {
		return nil, nil
	}
	return &region{name: slices.Clone(row.Key), start: info.StartKey, end: info.EndKey, server: server}, nil
}

// describeTables lists the tables for an error message, or nothing if it can't. Those in missing's namespace come first.
func (c *Client) describeTables(ctx context.Context, missing TableName) string {
	var names []string
	err := c.scanMeta(ctx, Scan{Families: []Family{metaStateColumn}}, func() { names = nil }, func(row Row) error {
		if !bytes.HasPrefix(row.Key, []byte("hbase:")) {
			names = append(names, string(row.Key))
		}
		return nil
	})
	if err != nil {
		return ""
	}
	var near, far []string
	for _, name := range names {
		if namespaceOf(name) == namespaceOf(string(missing)) {
			near = append(near, name)
		} else {
			far = append(far, name)
		}
	}
	return "; the tables are " + listNames(append(near, far...))
}

// namespaceOf returns the start of a table's name up to its colon, which is nothing in the default namespace.
func namespaceOf(table string) string { return table[:strings.IndexByte(table, ':')+1] }

func listNames(names []string) string {
	const most = 25
	switch {
	case len(names) == 0:
		return "(none)"
	case len(names) > most:
		return fmt.Sprintf("%s and %d more", listNames(names[:most]), len(names)-most)
	}
	return printable(strings.Join(names, ", "))
}

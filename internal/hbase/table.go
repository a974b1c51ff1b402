package hbase

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/tsuna/gohbase/pb"
)

// A Table reads and writes one table. It is safe for concurrent use.
type Table struct {
	client     *Client
	name       TableName
	regions    cached[*regionMap]
	oneVersion atomic.Pointer[[]string] // the families that keep one version; nil until the descriptor is read
	fsync      atomic.Bool              // the table's descriptor asks for more than a synced WAL
}

// Table returns the table with this name, whether or not it exists.
func (c *Client) Table(name TableName) *Table {
	c.mu.Lock()
	defer c.mu.Unlock()
	t := c.tables[name]
	if t == nil {
		t = &Table{client: c, name: name}
		c.tables[name] = t
	}
	return t
}

// Name returns the table's name.
func (t *Table) Name() TableName { return t.name }

func (t *Table) regionMap(ctx context.Context) (*regionMap, error) {
	return t.regions.get(ctx, t.client, func(ctx context.Context) (*regionMap, error) { return t.client.loadRegions(ctx, t.name) })
}

// afterFailure forgets where the regions are, unless the failure shows that the server was the right one.
func (t *Table) afterFailure(used *regionMap, err error) {
	if remedy := remedyFor(err); remedy == relocate || remedy == await {
		t.regions.drop(used)
	}
}

// withRegion makes one attempt on the region that holds row.
func (t *Table) withRegion(ctx context.Context, row []byte, attempt func(*region) error) error {
	regions, err := t.regionMap(ctx)
	if err != nil {
		return err
	}
	err = errUnassigned
	if r := regions.find(row); r != nil {
		err = attempt(r)
	}
	if err != nil && ctx.Err() == nil {
		t.afterFailure(regions, err)
	}
	return err
}

// Await returns once the table exists with the given families, or after limit retries.
func (t *Table) Await(ctx context.Context, families []string, limit int) error {
	return t.client.retry(ctx, "opening table "+string(t.name), limit, func() error {
		if _, err := t.regionMap(ctx); err != nil {
			return err
		}
		// Reading and writing need neither the master nor the right to see the descriptor, so neither does this.
		// Without it, a missing family shows at the first call.
		descriptor, err := t.describe(ctx)
		if err != nil {
			return ctx.Err()
		}
		t.fsync.Store(slices.ContainsFunc(descriptor.Attributes, func(a *pb.BytesBytesPair) bool {
			return string(a.First) == "DURABILITY" && string(a.Second) == "FSYNC_WAL"
		}))
		t.oneVersion.Store(new(familiesOfOneVersion(descriptor)))
		if missing := missingFamilies(descriptor, families); len(missing) > 0 {
			return setupErrorf("table %s has no family %s; its families are %s", t.name, listNames(missing), listNames(familiesOf(descriptor)))
		}
		return nil
	})
}

// KeepsOneVersion reports whether Await found that a family keeps only the newest version of a cell.
func (t *Table) KeepsOneVersion(family []byte) bool {
	names := t.oneVersion.Load()
	return names != nil && slices.Contains(*names, string(family))
}

// IsDescribed reports whether Await could read the table's descriptor.
func (t *Table) IsDescribed() bool { return t.oneVersion.Load() != nil }

// A Location is one region and the address of its server.
type Location struct {
	Start, End []byte
	Server     string
}

// Locations returns the regions that have a server, in order, retrying up to limit times.
func (t *Table) Locations(ctx context.Context, limit int) ([]Location, error) {
	var locations []Location
	err := t.client.retry(ctx, "opening table "+string(t.name), limit, func() error {
		regions, err := t.regionMap(ctx)
		if err != nil {
			return err
		}
		for _, r := range *regions {
			locations = append(locations, Location{r.start, r.end, r.server})
		}
		return nil
	})
	return locations, err
}

package hbase

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/tsuna/gohbase/pb"
)

// The probes below take a run's steps one at a time, for diagnosis. Each makes one attempt, and none stores anything.

// FindMeta asks ZooKeeper or the bootstrap servers which server holds hbase:meta.
func (c *Client) FindMeta(ctx context.Context) (string, error) {
	return c.metaServer.get(ctx, c, c.findMetaServer)
}

// LogIn reads a row of hbase:meta, which any user may, and returns who the servers take us for.
func (c *Client) LogIn(ctx context.Context) (string, error) {
	scan := Scan{Families: []Family{metaStateColumn}, Limit: 1}
	return c.config.identity(), c.scanMeta(ctx, scan, func() {}, func(Row) error { return nil })
}

// IsMissingTable reports whether err says that the table does not exist.
func IsMissingTable(err error) bool {
	_, missing := errors.AsType[*missingTableError](err)
	return missing
}

// IsDenied reports whether err says that the user lacks a permission.
func IsDenied(err error) bool { return isException(err, "AccessDeniedException") }

// NeedsOperator reports whether err lasts until someone fixes its cause.
func NeedsOperator(err error) bool { return remedyFor(err) == await }

// MissingFamilies asks the master which of the families the table lacks, and which it has.
func (t *Table) MissingFamilies(ctx context.Context, wanted []string) (missing, present []string, err error) {
	descriptor, err := t.describe(ctx)
	if err != nil {
		return nil, nil, err
	}
	return missingFamilies(descriptor, wanted), familiesOf(descriptor), nil
}

// ProbeRead reads the row at start, or if that is empty the first possible one.
func (t *Table) ProbeRead(ctx context.Context, start []byte, families []Family) (err error) {
	if len(start) == 0 {
		start = []byte{0}
	}
	t.Get(ctx, Lookup{Keys: [][]byte{start}, Families: families, Done: func(_ int, _ Row, failure error) { err = failure }})
	return err
}

// ProbeWrite tests the right to write with a Put that has no cells. It passes through whichever authorizer the cluster
// runs, and leaves nothing in the table or the WAL.
//
// Such a Put names no family, so only a right on the whole table lets it through. A right on one family shows with a
// condition on that family, which HBase allows only to a user who may both read and write it.
func (t *Table) ProbeWrite(ctx context.Context, families []string) error {
	err := t.putNothing(ctx, nil)
	if !IsDenied(err) {
		return err
	}
	for _, family := range families {
		if t.putNothing(ctx, []byte(family)) != nil {
			return err
		}
	}
	return nil
}

func (t *Table) putNothing(ctx context.Context, conditionFamily []byte) error {
	row := []byte(rand.Text())
	return t.withRegion(ctx, row, func(r *region) error {
		put := &pb.MutationProto{Row: row, MutateType: pb.MutationProto_PUT.Enum()}
		body := marshal(&pb.MutateRequest{Region: r.specifier(), Mutation: put})
		if conditionFamily != nil {
			body = appendBytesField(body, mutateConditionField, equalityCondition(row, conditionFamily, []byte{}, row))
		}
		answer, err := t.client.call(ctx, r.endpoint(), "probe", request{method: "Mutate", body: body})
		if err == nil {
			answer.release()
		}
		return err
	})
}

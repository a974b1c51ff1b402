package testbed

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// A Witness is HBase's own Java client, with a superuser's rights. It sets
// tables up, disturbs them and reads them back, sharing no code with connect.
type Witness struct {
	*witnessPipe
	regionServers []*Server
}

// A Cell is one version of one column. Its strings hold raw bytes.
type Cell struct {
	Row, Family, Qualifier, Value string
	// Stamp is in milliseconds. In a Put, 0 asks for the server's.
	Stamp int64
}

// A Digest sums up the newest cells of a table, apart from their stamps.
type Digest struct {
	Rows, Cells int64
	Hash        string
}

// A Region holds the keys from Start up to End; an empty key is unbounded.
type Region struct {
	Name, Start, End string
	Server           *Server // nil if it has never been assigned
}

// MetaTable is the table that locates all others. It can be listed and moved.
const MetaTable = "hbase:meta"

func (b *Bed) startWitness(j jvm, kdc *KDC, regionServers []*Server) (*Witness, error) {
	args := []string{"Witness"}
	if kdc != nil {
		args = append(args, masterService+"/localhost", kdc.Keytab(masterService))
	}
	pipe, err := b.startWitnessPipe(j.command("witness", 1024, args...))
	return &Witness{pipe, regionServers}, err
}

// Create makes an empty table, in place of any of that name, and its namespace.
func (w *Witness) Create(ctx context.Context, table string, families []string, splitKeys ...string) error {
	return w.call(ctx, nil, "create", append([]string{table, strings.Join(families, ",")}, splitKeys...)...)
}

// Drop deletes a table if it exists.
func (w *Witness) Drop(ctx context.Context, table string) error {
	return w.call(ctx, nil, "drop", table)
}

// Disable takes a table offline.
func (w *Witness) Disable(ctx context.Context, table string) error {
	return w.call(ctx, nil, "disable", table)
}

// Enable brings a disabled table back.
func (w *Witness) Enable(ctx context.Context, table string) error {
	return w.call(ctx, nil, "enable", table)
}

// Put writes cells. Neighbours with the same row share a mutation.
func (w *Witness) Put(ctx context.Context, table string, cells ...Cell) error {
	for chunk := range slices.Chunk(cells, 20000) {
		args := []string{table}
		for _, c := range chunk {
			args = append(args, c.Row, c.Family, c.Qualifier, c.Value, strconv.FormatInt(c.Stamp, 10))
		}
		if err := w.call(ctx, nil, "put", args...); err != nil {
			return err
		}
	}
	return nil
}

// Dump returns the newest version of every column, in HBase's order.
func (w *Witness) Dump(ctx context.Context, table string) (cells []Cell, err error) {
	err = w.call(ctx, func(item []string) {
		cells = append(cells, Cell{item[0], item[1], item[2], item[3], number(item[4])})
	}, "dump", table)
	return cells, err
}

// Digest reads the whole table but for the ignored columns, given as family:qualifier.
func (w *Witness) Digest(ctx context.Context, table string, ignored ...string) (digest Digest, err error) {
	err = w.call(ctx, func(item []string) {
		digest = Digest{number(item[0]), number(item[1]), item[2]}
	}, "digest", append([]string{table}, ignored...)...)
	return digest, err
}

// Flush writes a table's memory stores to files.
func (w *Witness) Flush(ctx context.Context, table string) error {
	return w.call(ctx, nil, "flush", table)
}

// Split divides the region that holds key, so that a new one starts there.
func (w *Witness) Split(ctx context.Context, table, key string) error {
	return w.call(ctx, nil, "split", table, key)
}

// Merge joins the region that holds key with the next one.
func (w *Witness) Merge(ctx context.Context, table, key string) error {
	return w.call(ctx, nil, "merge", table, key)
}

// Move hands the region that holds key to a server. HBase ignores a move to where the region is.
func (w *Witness) Move(ctx context.Context, table, key string, to *Server) error {
	return w.call(ctx, nil, "move", table, key, strconv.Itoa(to.Port))
}

// Regions lists a table's regions in key order.
func (w *Witness) Regions(ctx context.Context, table string) (regions []Region, err error) {
	err = w.call(ctx, func(item []string) {
		region := Region{Name: item[0], Start: item[1], End: item[2]}
		for _, s := range w.regionServers {
			if int64(s.Port) == number(item[3]) {
				region.Server = s
			}
		}
		regions = append(regions, region)
	}, "regions", table)
	return regions, err
}

// Grant sets a user's rights on a table, or everywhere if table is empty.
// Actions are letters of RWXCA: read, write, execute, create, administer.
func (w *Witness) Grant(ctx context.Context, user, table, actions string) error {
	return w.call(ctx, nil, "grant", table, user, actions)
}

// GrantFamily is Grant for one family of a table.
func (w *Witness) GrantFamily(ctx context.Context, user, table, family, actions string) error {
	return w.call(ctx, nil, "grant", table, user, actions, family)
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // Witness.java prints a long
	return n
}

package hbase

import (
	"bytes"
	"sort"

	"github.com/tsuna/gohbase/pb"
)

// A region is the rows from start up to end, where an empty bound is open, as hbase:meta last placed them.
type region struct {
	name, start, end []byte
	server           string
	calls            chan struct{} // one token for each batched call in flight
	costs            readCosts
}

func (r *region) endpoint() endpoint { return endpoint{r.server, RegionServer} }

func (r *region) specifier() *pb.RegionSpecifier {
	return &pb.RegionSpecifier{Type: pb.RegionSpecifier_REGION_NAME.Enum(), Value: r.name}
}

func (r *region) endsAfter(row []byte) bool { return len(r.end) == 0 || bytes.Compare(row, r.end) < 0 }

// A regionMap is a table's regions in order. It has gaps while regions are in transition.
type regionMap []*region

// find returns the region that holds row, or nil.
func (m regionMap) find(row []byte) *region {
	i := sort.Search(len(m), func(i int) bool { return bytes.Compare(m[i].start, row) > 0 }) - 1
	if i < 0 || !m[i].endsAfter(row) {
		return nil
	}
	return m[i]
}

package hbasetest

import (
	"cmp"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/encoding/protowire"
)

// A handler serves a call while the server is locked. It returns a response, or else an exception's class.
type handler func() (response []byte, failure string)

func exception(failure string) *pb.NameBytesPair {
	class, _, _ := strings.Cut(failure, ":")
	return &pb.NameBytesPair{Name: new("org.apache.hadoop.hbase." + class), Value: []byte("org.apache.hadoop.hbase." + failure + "\n\tat somewhere")}
}

func field(number protowire.Number, message []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), message)
}

// route describes a call. Its kind is empty for those that cannot be intercepted.
func (s *Server) route(method string, body []byte, x *exchange) (Call, handler) {
	host, port, _ := net.SplitHostPort(s.Addr)
	number, _ := strconv.Atoi(port)
	name := mustMarshal(&pb.ServerName{HostName: &host, Port: new(uint32(number))})
	switch method {
	case "GetMetaRegionLocations":
		return Call{}, func() ([]byte, string) {
			return field(1, append(field(1, regionInfo(region{})), field(2, name)...)), ""
		}
	case "GetActiveMaster":
		return Call{}, func() ([]byte, string) { return field(1, name), "" }
	case "GetTableDescriptors":
		return Call{}, func() ([]byte, string) { return s.describe(body), "" }
	case "Multi":
		return s.multi(body, x)
	case "Mutate":
		return s.mutate(body, x)
	case "Scan":
		return s.scan(body, x)
	default:
		panic("the fake has no method " + method)
	}
}

func regionInfo(r region) []byte {
	unused := &pb.TableName{Namespace: []byte("n"), Qualifier: []byte("t")}
	return mustMarshal(&pb.RegionInfo{RegionId: new(uint64(1)), TableName: unused, StartKey: []byte(r.start), EndKey: []byte(r.end)})
}

func (s *Server) describe(body []byte) []byte {
	var request pb.GetTableDescriptorsRequest
	mustUnmarshal(body, &request)
	descriptor := &pb.TableSchema{}
	for _, family := range s.tables[string(request.TableNames[0].Qualifier)].families {
		descriptor.ColumnFamilies = append(descriptor.ColumnFamilies, &pb.ColumnFamilySchema{Name: []byte(family)})
	}
	return mustMarshal(&pb.GetTableDescriptorsResponse{TableSchema: []*pb.TableSchema{descriptor}})
}

func (s *Server) findRegion(specifier *pb.RegionSpecifier) (*table, region) {
	for _, t := range s.tables {
		if i := slices.IndexFunc(t.regions, func(r region) bool { return r.name == string(specifier.Value) }); i >= 0 {
			return t, t.regions[i]
		}
	}
	return nil, region{}
}

func (r region) holds(row string) bool { return row >= r.start && (r.end == "" || row < r.end) }

func (s *Server) multi(body []byte, x *exchange) (Call, handler) {
	var request pb.MultiRequest
	mustUnmarshal(body, &request)
	call, cells, rows := Call{Kind: "write"}, map[*pb.Action][]cell{}, map[*pb.Action]string{}
	for _, regionAction := range request.RegionAction {
		for _, action := range regionAction.Action {
			rows[action] = string(action.GetMutation().GetRow())
			if cells[action] = takeCells(&x.in, action.GetMutation().GetAssociatedCellCount()); action.Get != nil {
				call.Kind, rows[action] = "get", string(action.Get.Row)
			} else if len(cells[action]) > 0 {
				rows[action] = cells[action][0].row
			}
			call.Rows = append(call.Rows, rows[action])
		}
	}
	if len(call.Rows) == 0 || strings.HasPrefix(call.Rows[0], "\x00connect-clock") {
		call.Kind = ""
	}
	return call, func() ([]byte, string) {
		var response pb.MultiResponse
		for _, regionAction := range request.RegionAction {
			response.RegionActionResult = append(response.RegionActionResult, s.regionAction(regionAction, x, cells, rows))
		}
		return mustMarshal(&response), ""
	}
}

func (s *Server) regionAction(request *pb.RegionAction, x *exchange, cells map[*pb.Action][]cell, rows map[*pb.Action]string) *pb.RegionActionResult {
	result := &pb.RegionActionResult{}
	t, r := s.findRegion(request.Region)
	if t == nil || x.fault.RegionException != "" {
		result.Exception = exception(cmp.Or(x.fault.RegionException, "NotServingRegionException"))
		return result
	}
	if unknown := request.ProtoReflect().GetUnknown(); len(unknown) > 0 && !s.old { // the condition, and then `processed`
		var condition pb.Condition
		encoded, _ := protowire.ConsumeBytes(unknown[1:])
		mustUnmarshal(encoded, &condition)
		held := t.holds(&condition)
		result.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 3, protowire.VarintType), protowire.EncodeBool(held)))
		if !held {
			return result
		}
	}
	for _, action := range request.Action {
		outcome, row := &pb.ResultOrException{Index: action.Index}, rows[action]
		switch {
		case !r.holds(row):
			outcome.Exception = exception("FailedSanityCheckException: Requested row out of range")
		case x.fault.ActionException != nil && x.fault.ActionException(row) != "":
			outcome.Exception = exception(x.fault.ActionException(row))
		case action.Get != nil:
			found := t.read(row, action.Get.Column)
			x.out, outcome.Result = appendCells(x.out, found), &pb.Result{AssociatedCellCount: new(int32(len(found)))}
		default:
			outcome.Result = &pb.Result{}
			t.apply(action.Mutation, cells[action])
		}
		result.ResultOrException = append(result.ResultOrException, outcome)
	}
	if len(x.out) == 0 { // a real server answers in an order of its own
		slices.Reverse(result.ResultOrException)
	}
	return result
}

func (t *table) apply(mutation *pb.MutationProto, cells []cell) {
	for _, c := range cells {
		t.add(c)
	}
	for _, family := range t.families {
		if len(cells) == 0 {
			t.add(cell{row: string(mutation.Row), family: family, stamp: int64(mutation.GetTimestamp()), kind: kindDeleteFamily})
		}
	}
}

func (t *table) holds(condition *pb.Condition) bool {
	var comparator pb.BinaryComparator
	mustUnmarshal(condition.Comparator.SerializedComparator, &comparator)
	stored := ""
	for _, c := range t.read(string(condition.Row), []*pb.Column{{Family: condition.Family, Qualifier: [][]byte{condition.Qualifier}}}) {
		stored = c.value
	}
	return stored == string(comparator.Comparable.Value)
}

func (s *Server) mutate(body []byte, x *exchange) (Call, handler) {
	var request pb.MutateRequest
	mustUnmarshal(body, &request)
	return Call{Kind: "write", Rows: []string{string(request.Condition.Row)}}, func() ([]byte, string) {
		t, _ := s.findRegion(request.Region)
		if t == nil {
			return nil, "NotServingRegionException"
		}
		held := t.holds(request.Condition)
		if held {
			t.apply(request.Mutation, takeCells(&x.in, request.Mutation.GetAssociatedCellCount()))
		}
		return mustMarshal(&pb.MutateResponse{Processed: &held}), ""
	}
}

package hbase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tsuna/gohbase/pb"
	"google.golang.org/protobuf/proto"

	"github.com/connect/connect/internal/wait"
)

const (
	describeTimeout = 5 * time.Second
	procedurePoll   = 50 * time.Millisecond
)

// callMaster makes one attempt.
func (c *Client) callMaster(ctx context.Context, r request, response proto.Message) error {
	address, err := c.master.get(ctx, c, c.findMaster)
	if err != nil {
		return err
	}
	answer, err := c.call(ctx, endpoint{address, Master}, "admin", r)
	if err != nil {
		c.master.drop(address)
		return err
	}
	defer answer.release()
	return unmarshal(answer.body, response)
}

func (t *Table) describe(ctx context.Context) (*pb.TableSchema, error) {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	var response pb.GetTableDescriptorsResponse
	r := newRequest("GetTableDescriptors", &pb.GetTableDescriptorsRequest{TableNames: []*pb.TableName{t.name.proto()}})
	if err := t.client.callMaster(ctx, r, &response); err != nil {
		return nil, err
	}
	if len(response.TableSchema) == 0 {
		return nil, fmt.Errorf("the master shows no descriptor of table %s", t.name)
	}
	return response.TableSchema[0], nil
}

func familiesOf(descriptor *pb.TableSchema) []string {
	var names []string
	for _, family := range descriptor.ColumnFamilies {
		names = append(names, string(family.Name))
	}
	return names
}

func familiesOfOneVersion(descriptor *pb.TableSchema) []string {
	var names []string
	for _, family := range descriptor.ColumnFamilies {
		keepsMore := slices.ContainsFunc(family.Attributes, func(a *pb.BytesBytesPair) bool {
			return string(a.First) == "VERSIONS" && string(a.Second) != "1"
		})
		if !keepsMore {
			names = append(names, string(family.Name))
		}
	}
	return names
}

func missingFamilies(descriptor *pb.TableSchema, wanted []string) []string {
	present := familiesOf(descriptor)
	return slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(present, name) })
}

// Create makes whatever is missing of the namespace, the table and its families, with HBase's default settings. A new
// table starts a region at each split key. Others may be doing the same at the same time.
func (t *Table) Create(ctx context.Context, families []string, splits [][]byte) error {
	return t.client.retry(ctx, "creating table "+string(t.name), Forever, func() error {
		regions, err := t.regionMap(ctx)
		if _, missing := errors.AsType[*missingTableError](err); missing {
			return t.createTable(ctx, families, splits)
		} else if err != nil {
			return err
		}
		t.regions.drop(regions) // adding a family reopens them
		descriptor, err := t.describe(ctx)
		if isException(err, "AccessDeniedException") { // then we could add no family either, and may not need to
			return nil
		} else if err != nil {
			return err
		}
		for _, family := range missingFamilies(descriptor, families) {
			add := &pb.AddColumnRequest{TableName: t.name.proto(), ColumnFamilies: &pb.ColumnFamilySchema{Name: []byte(family)}}
			if err := t.client.runProcedure(ctx, newRequest("AddColumn", add)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Table) createTable(ctx context.Context, families []string, splits [][]byte) error {
	descriptor := &pb.TableSchema{TableName: t.name.proto()}
	for _, family := range families {
		descriptor.ColumnFamilies = append(descriptor.ColumnFamilies, &pb.ColumnFamilySchema{Name: []byte(family)})
	}
	create := newRequest("CreateTable", &pb.CreateTableRequest{TableSchema: descriptor, SplitKeys: splits})
	err := t.client.runProcedure(ctx, create)
	if isException(err, "NamespaceNotFoundException") {
		namespace := &pb.CreateNamespaceRequest{NamespaceDescriptor: &pb.NamespaceDescriptor{Name: descriptor.TableName.Namespace}}
		if err = t.client.runProcedure(ctx, newRequest("CreateNamespace", namespace)); err == nil {
			err = t.client.runProcedure(ctx, create)
		}
	}
	return err
}

// runProcedure starts one of the master's procedures and waits for its end.
func (c *Client) runProcedure(ctx context.Context, r request) error {
	var started pb.CreateTableResponse // in HBase 2, every such response starts with the procedure's id
	if err := c.callMaster(ctx, r, &started); err != nil || started.ProcId == nil {
		return err
	}
	for poll := newRequest("getProcedureResult", &pb.GetProcedureResultRequest{ProcId: started.ProcId}); ; {
		var result pb.GetProcedureResultResponse
		if err := c.callMaster(ctx, poll, &result); err != nil {
			return err
		}
		if e := result.GetException().GetGenericException(); e != nil {
			return newException(e.GetClassName(), e.GetMessage())
		}
		if result.GetState() != pb.GetProcedureResultResponse_RUNNING {
			return nil
		}
		if err := wait.Sleep(ctx, procedurePoll); err != nil {
			return err
		}
	}
}

package hbase

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/tsuna/gohbase/pb"
)

const defaultNamespace = "default"

var tableNamePattern = regexp.MustCompile(`^(?:([\pL\pN_]+):)?([\pL\pN_][\pL\pN_.-]*)$`)

// A TableName is a table's name as hbase:meta spells it: with its namespace, unless that is the default one.
type TableName string

// ParseTableName reads `table` or `namespace:table`.
func ParseTableName(text string) (TableName, error) {
	if !tableNamePattern.MatchString(text) {
		return "", fmt.Errorf("%q is not a table name; write table or namespace:table, with letters, digits, _, - and dots", text)
	}
	return TableName(strings.TrimPrefix(text, defaultNamespace+":")), nil
}

func (n TableName) proto() *pb.TableName {
	namespace, qualifier, found := strings.Cut(string(n), ":")
	if !found {
		namespace, qualifier = defaultNamespace, namespace
	}
	return &pb.TableName{Namespace: []byte(namespace), Qualifier: []byte(qualifier)}
}

package changelog

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

func (w *worker) readCanal(root value, e *event) error {
	e.database, e.table = root.get("database").text(), root.get("table").text()
	e.millis, _ = root.get("es").integer()
	switch kind := root.get("type"); lower(kind) {
	case "insert":
		e.op = opInsert
	case "update":
		e.op = opUpdate
	case "delete":
		e.op = opDelete
	case "truncate":
		e.truncate = true
		return nil
	case "create", "alter", "erase", "query", "rename", "cindex", "dindex", "gtid", "xacommit", "xarollback",
		"mheartbeat":
		return nil
	default:
		if root.get("isDdl").isTrue() {
			return nil
		}
		return unknownOperation("canal", "type", kind)
	}
	rows, olds := root.get("data"), root.get("old")
	if rows.kind() != '[' {
		return errors.New(`"data" must be an array of rows: check format`)
	}
	if e.op == opUpdate && olds.present() && !olds.isNull() && (olds.kind() != '[' || len(olds.members) != len(rows.members)) {
		return errors.New(`"old" must be an array as long as "data"`)
	}
	e.key, e.omitsNulls = root.get("pkNames").texts(e.key), true
	var err error
	if e.schema, err = w.schemas.lookup(root.get("mysqlType"), parseMySQLTypes); err != nil {
		return err
	}
	for i, row := range rows.members {
		var old value
		if e.op == opUpdate && olds.kind() == '[' {
			old = olds.members[i].value
		}
		if err := e.add("data", row.value, old); err != nil {
			return err
		}
	}
	return nil
}

// parseMySQLTypes finds the binary columns, whose bytes Canal writes as Latin-1 text.
func parseMySQLTypes(raw []byte) (encodings, error) {
	var types map[string]string
	if json.Unmarshal(raw, &types, jsontext.AllowDuplicateNames(true)) != nil {
		return nil, errors.New(`"mysqlType" must map each column to its type`)
	}
	found := encodings{}
	for column, name := range types {
		name, _, _ = strings.Cut(strings.ToLower(name), "(")
		switch name {
		case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
			found[column] = decodeLatin1
		}
	}
	return found, nil
}

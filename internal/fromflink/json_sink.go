package fromflink

import (
	"strings"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/internal/flinksql"
)

// timeLayouts are how Flink's JSON format spells a timestamp, by timestamp-format.standard.
var timeLayouts = map[string]string{"sql": "2006-01-02 15:04:05.999", "iso-8601": "2006-01-02T15:04:05.999"}

// jsonObject returns Bloblang for the values as an object. Timestamps are RFC 3339 unless a layout is given.
func jsonObject(line flinksql.Line, values []value, layout, indent string) (string, error) {
	members := make([]string, len(values))
	for i, v := range values {
		text, err := jsonValue(line, v, layout, indent+"  ")
		if err != nil {
			return "", err
		}
		members[i] = indent + "  " + quote(v.name) + ": " + text
	}
	return "{\n" + strings.Join(members, ",\n") + "\n" + indent + "}", nil
}

func jsonValue(line flinksql.Line, v value, layout, indent string) (string, error) {
	switch {
	case v.fields != nil:
		object, err := jsonObject(line, v.fields, layout, indent)
		if v.isNull != "false" {
			object = "if " + v.isNull + " { null } else { " + object + " }"
		}
		return object, err
	case v.typ.isFine():
		return "", line.Errorf("%q is %s, but expressions see milliseconds: declare it, or cast it to, TIMESTAMP(3)", v.name, v.typ)
	case v.typ.isTimestamp() && layout != "":
		if v.typ.is(codec.TimestampLTZ) {
			layout += "Z"
		}
		return "sql_format_timestamp(" + v.code + ", " + quote(layout) + ")", nil
	}
	return v.code, nil
}

// guarded keeps messages that a processor flagged from an output that would write them like any other.
func guarded(output *block) *block { return newBlock().set("reject_errored", output) }

// reshape adds the mapping that gives messages their final form.
func (r *route) reshape(mapping string) {
	r.processors = append(r.processors, newBlock().set("mapping", code(mapping)))
}

func (r *route) print(values []value) error {
	if err := r.refuseTotals(); err != nil {
		return err
	}
	if err := (value{fields: values}).need(); err != nil {
		return err
	}
	object, err := jsonObject(r.line, values, "", "")
	if changes := r.source.changes; changes != nil && err == nil {
		object = `{"op": @changelog_op, "row": ` + object + "}"
		err = r.keyBy(changes.primaryKey...)
	}
	r.reshape("root = " + object)
	r.output = guarded(newBlock().set("stdout", newBlock()))
	return err
}

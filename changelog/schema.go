package changelog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// unwrap scans a document and takes off Kafka Connect's {"schema":...,"payload":...}, if it has one.
func (w *worker) unwrap(s *scanner, data []byte) (value, encodings, error) {
	if payload, known := w.schemas.cutKnown(data); known != nil {
		if root, err := s.scan(payload); err == nil {
			return root, known.fields, nil
		}
	}
	root, err := s.scan(data)
	schema, payload := root.get("schema"), root.get("payload")
	if err != nil || len(root.members) != 2 || !payload.present() || !schema.isObject() && !schema.isNull() {
		return root, nil, err
	}
	fields, err := w.schemas.lookup(schema, parseConnectSchema)
	return payload, fields, err
}

const (
	maxSchemas     = 64
	maxSchemaBytes = 4 << 20
)

// A schemaCache remembers recent schemas by their bytes. Comparing bytes is far cheaper than scanning them, and a
// schema is most of a message that has one.
type schemaCache struct {
	recent []*cachedSchema // oldest first
	bytes  int
}

type cachedSchema struct {
	raw    []byte
	fields encodings
}

func (c *schemaCache) lookup(schema value, parse func([]byte) (encodings, error)) (encodings, error) {
	if !schema.isObject() {
		return nil, nil
	}
	for _, known := range c.recent {
		if bytes.Equal(known.raw, schema.raw) {
			return known.fields, nil
		}
	}
	fields, err := parse(schema.raw)
	if err != nil {
		return nil, err
	}
	c.recent = append(c.recent, &cachedSchema{raw: bytes.Clone(schema.raw), fields: fields})
	c.bytes += len(schema.raw)
	for len(c.recent) > maxSchemas || c.bytes > maxSchemaBytes {
		c.bytes -= len(c.recent[0].raw)
		c.recent = slices.Delete(c.recent, 0, 1)
	}
	return fields, nil
}

// cutKnown returns the payload of a document that is laid out as Kafka Connect writes it, around a known schema.
func (c *schemaCache) cutKnown(data []byte) ([]byte, *cachedSchema) {
	data, ok := bytes.CutPrefix(data, []byte(`{"schema":`))
	if !ok {
		return nil, nil
	}
	for _, known := range c.recent {
		if rest, ok := bytes.CutPrefix(data, known.raw); ok {
			rest, opened := bytes.CutPrefix(rest, []byte(`,"payload":`))
			if payload, closed := bytes.CutSuffix(rest, []byte("}")); opened && closed {
				return payload, known
			}
		}
	}
	return nil, nil
}

type connectSchema struct {
	Type       string          `json:"type"`
	Name       string          `json:"name"`
	Field      string          `json:"field"`
	Fields     []connectSchema `json:"fields"`
	Parameters struct {
		Scale jsontext.Value `json:"scale"`
	} `json:"parameters"`
}

// parseConnectSchema finds the encoded fields of an envelope's rows, or of a bare row or key.
func parseConnectSchema(raw []byte) (encodings, error) {
	var schema connectSchema
	if json.Unmarshal(raw, &schema, jsontext.AllowDuplicateNames(true)) != nil {
		return nil, errors.New(`"schema" is not a Kafka Connect schema`)
	}
	columns := schema.Fields
	for _, field := range schema.Fields {
		if (field.Field == "after" || field.Field == "before") && field.Type == "struct" {
			columns = field.Fields
		}
	}
	found := encodings{}
	for _, column := range columns {
		if column.Name == "org.apache.kafka.connect.data.Decimal" {
			scale, ok := value{raw: column.Parameters.Scale}.integer()
			if !ok {
				return nil, fmt.Errorf("the schema gives no scale for the decimal %q", column.Field)
			}
			found[column.Field] = base64Decimal(scale)
		} else if name, ok := logicalTypes[column.Name]; ok {
			found[column.Field] = namedEncodings[name]
		}
	}
	return found, nil
}

var logicalTypes = map[string]string{
	"io.debezium.data.VariableScaleDecimal":   "variable_decimal",
	"io.debezium.time.Date":                   "epoch_days",
	"io.debezium.time.Time":                   "time_ms",
	"io.debezium.time.MicroTime":              "time_us",
	"io.debezium.time.NanoTime":               "time_ns",
	"io.debezium.time.Timestamp":              "epoch_ms",
	"io.debezium.time.MicroTimestamp":         "epoch_us",
	"io.debezium.time.NanoTimestamp":          "epoch_ns",
	"org.apache.kafka.connect.data.Date":      "epoch_days",
	"org.apache.kafka.connect.data.Time":      "time_ms",
	"org.apache.kafka.connect.data.Timestamp": "epoch_ms",
}

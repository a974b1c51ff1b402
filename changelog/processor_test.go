package changelog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

func build(t testing.TB, yaml string) *processor {
	conf, err := spec().ParseYAML("{"+yaml+"}", nil)
	require.NoError(t, err)
	p, err := newProcessor(conf, service.MockResources())
	require.NoError(t, err)
	return p
}

// message reads "KEY => VALUE" as a Kafka record, where the value TOMBSTONE is null, and anything else as a line.
func message(text string) *service.Message {
	key, body, fromKafka := strings.Cut(text, " => ")
	if !fromKafka {
		return service.NewMessage([]byte(text))
	}
	msg := service.NewMessage([]byte(strings.TrimPrefix(body, "TOMBSTONE")))
	msg.MetaSetMut("kafka_key", key)
	msg.MetaSetMut("kafka_tombstone_message", body == "TOMBSTONE")
	msg.MetaSetMut("kafka_timestamp_ms", int64(77))
	return msg
}

func process(t testing.TB, p *processor, batch ...*service.Message) service.MessageBatch {
	batches, err := p.ProcessBatch(context.Background(), batch)
	require.NoError(t, err)
	if len(batches) == 0 {
		return nil
	}
	require.Len(t, batches, 1)
	return batches[0]
}

func body(t testing.TB, msg *service.Message) string {
	data, err := msg.AsBytes()
	require.NoError(t, err)
	return string(data)
}

const (
	rowSchema = `{"type":"struct","fields":[{"type":"int32","field":"id"},` +
		`{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"price"},` +
		`{"type":"int32","name":"io.debezium.time.Date","field":"day"},` +
		`{"type":"int64","name":"io.debezium.time.MicroTimestamp","field":"at"}],"field":"after"}`
	withSchema = `{"schema":{"type":"struct","fields":[` + rowSchema + `]},"payload":`
	encodedRow = `{"id":1,"price":"BNI=","day":18263,"at":1577934245678901}`
	decodedRow = `{"id":1,"price":12.34,"day":"2020-01-02","at":"2020-01-02T03:04:05.678901Z"}`
	unchanged  = `"__debezium_unavailable_value"`
)

// Each case has a message, and its rows joined by " | " or, after "error: ", a part of its error.
var cases = map[string][][2]string{
	"format: debezium, key: [id]": {
		{`{"before":null,"after":{"id":18446744073709551615, "a":null},"op":"c"}`, `+I {"id":18446744073709551615, "a":null}`},
		{"\ufeff" + `{"after":{"\u0069d":1},"op":"R"}` + "\r\n", `+I {"\u0069d":1}`},
		{`{"before":{"id":1,"a":1},"after":{"id":1,"a":2},"op":"u"}`, `+U {"id":1,"a":2}`},
		{`{"id":1} => {"before":null,"after":{"id":1,"a":2},"op":"u"}`, `+U {"id":1,"a":2}`},
		{`{"pk":1} => {"before":null,"after":{"id":1,"pk":1},"op":"u"}`, `error: REPLICA IDENTITY`},
		{`{"before":{"id":1,"a":1},"after":{"id":2,"a":1},"op":"u"}`, `-D {"id":1,"a":1} | +I {"id":2,"a":1}`},
		{`{"before":{"id":1},"after":null,"op":"d"}`, `-D {"id":1}`},
		{`{"id":1} => {"before":null,"after":null,"op":"d"}`, `-D {"id":1}`},
		{`{"before":null,"after":null,"op":"d"}`, `error: the delete has no row`},
		{`{"id":1} => TOMBSTONE`, ``},
		{`{"schema":null,"payload":null}`, ``},
		{` `, ``},
		{`{"ts_ms":1}`, ``},
		{`{"source":{"db":"d"},"databaseName":"d","ddl":"DROP TABLE t"}`, ``},
		{`{"status":"BEGIN","id":"5","event_count":null,"data_collections":null}`, ``},
		{`{"op":"m","source":{},"message":{}}`, ``},
		{`{"op":"t","source":{"table":"orders"}}`, `error: "orders" was truncated`},
		{`{"op":"x","after":{}}`, `error: no operation`},
		{`{"op":"c","after":"{}"}`, `error: "after" must hold a row`},
		{`{"op":"c","after":{"ID":1}}`, `error: no field "id"`},
		{`{"op":"c","after":{"id":1}`, `error: ends too soon`},
		{`{"op":"c","after":{"id":1}} x`, `error: more follows the document at byte 27`},
		{`[1]`, `error: not a JSON object`},
		{`{"type":"insert","database":"d","data":{"id":1}}`, `error: check format`},
		{withSchema + `{"op":"c","after":` + encodedRow + `}}`, `+I ` + decodedRow},
		{withSchema + `{"op":"d","before":{"id":1,"price":1.5,"day":null}}}`, `-D {"id":1,"price":1.5,"day":null}`},
		{withSchema + `{"op":"c","after":{"id":1,"price":"1.5"}}}`, `error: field "price": the decimal is not base64`},
		{`{"payload":` + encodedRow + `, "schema":` + rowSchema + `}`, `+U ` + decodedRow},
		{`{"op":"c","after":` + encodedRow + `}`, `+I ` + encodedRow},
		{`{"op":"u","after":{"a":` + unchanged + `,"id":1,"b":"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==","c":[` + unchanged +
			`],"d":["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]}}`, `+U {"id":1}`},
		{`{"op":"u","before":{"id":1,"a":"x"},"after":{"id":2,"a":` + unchanged + `}}`, `-D {"id":1,"a":"x"} | +I {"id":2,"a":"x"}`},
		{`{"op":"c","after":{"id":2,"a":` + unchanged + `}}`, `error: left out the value of "a"`},
		{`1 => {"id":1,"op":"x","__deleted":"false"}`, `+U {"id":1,"op":"x"}`},
		{`{"__deleted":"true","id":1}`, `-D {"id":1}`},
		{`{"id":1,"__op":"c"}`, `+I {"id":1,"__op":"c"}`},
		{`{"id":1} => {"id":1}`, `error: set tombstones`},
	},
	"format: debezium, tombstones: delete, on_truncate: skip": {
		{`{"id":1} => {"id":1,"a":2}`, `+U {"id":1,"a":2}`},
		{`{"schema":` + rowSchema + `,"payload":{"day":1}} => TOMBSTONE`, `-D {"day":"1970-01-02"}`},
		{`{"id":2} => {"before":{"id":1},"after":{"id":2},"op":"u"}`, `-D {"id":1} | +I {"id":2}`},
		{`{"before":{"id":1},"after":{"id":2},"op":"u"}`, `error: set key`},
		{`{"op":"t","source":{}}`, ``},
	},
	"format: debezium, encodings: {price: BASE64_DECIMAL(2), day: epoch_days, at: epoch_us}": {
		{`{"op":"c","after":` + encodedRow + `}`, `+I ` + decodedRow},
	},
	"format: debezium, encodings: {price: none, day: none, at: none}": {
		{withSchema + `{"op":"c","after":` + encodedRow + `}}`, `+I ` + encodedRow},
	},
	"format: canal": {
		{`{"type":"INSERT","data":[{"id":"1"},{"id":"2"}],"old":null}`, `+I {"id":"1"} | +I {"id":"2"}`},
		{`{"type":"UPDATE","pkNames":["id"],"data":[{"id":"1","a":"x"},{"id":"3","a":"y"}],"old":[{"a":null},{"id":"2"}]}`,
			`+U {"id":"1","a":"x"} | -D {"id":"2","a":"y"} | +I {"id":"3","a":"y"}`},
		{`{"type":"UPDATE","pkNames":null,"data":[{"id":"1"}],"old":[{"id":"2"}]}`, `error: set key`},
		{`{"type":"UPDATE","data":[{"id":"1"}],"old":[]}`, `error: as long as`},
		{`{"type":"DELETE","data":[{"id":"1"},7]}`, `error: "data" must hold a row`},
		{`{"type":"INSERT","mysqlType":{"b":"VARBINARY(4)","e":"enum('blob')"},"data":[{"b":"\u0000ÿ","e":"blob"}]}`,
			`+I {"b":"AP8=","e":"blob"}`},
		{`{"type":"ALTER","isDdl":true,"data":null}`, ``},
		{`{"type":"TRUNCATE","isDdl":true,"table":"t"}`, `error: truncated`},
		{`{"type":"insert","data":{"id":1}}`, `error: check format`},
		{`{"op":"c"}`, `error: check format`},
	},
	"format: canal, database_include: shop, table_include: 'orders_\\d+'": {
		{`{"type":"DELETE","database":"shop","table":"orders_1","data":[{"id":"1"}]}`, `-D {"id":"1"}`},
		{`{"type":"DELETE","database":"shop2","table":"orders_1","data":[{"id":"1"}]}`, ``},
		{`{"type":"TRUNCATE","database":"shop","table":"old_orders_1"}`, ``},
		{`{"type":"DELETE","data":[{"id":"1"}]}`, `error: does not name`},
	},
	"format: maxwell": {
		{`{"type":"bootstrap-start","data":{}}`, ``},
		{`{"type":"bootstrap-insert","data":{"id":1}}`, `+I {"id":1}`},
		{`{"type":"table-alter","old":{},"def":{}}`, ``},
		{`{"type":"update","primary_key_columns":["id"],"data":{"id":1},"old":{"a":5}}`, `+U {"id":1,"a":null}`},
		{`{"table":"t","pk.id":2} => {"type":"update","data":{"id":2},"old":{"id":1}}`, `-D {"id":1} | +I {"id":2}`},
		{`{"type":"update","data":{"id":2},"old":{"id":1}}`, `error: set key`},
		{`{"type":"delete","data":{"id":1}}`, `-D {"id":1}`},
	},
	"format: ogg, encodings: {AT: colon_timestamp}": {
		{`{"op_type":"I","after":{"ID":1,"AT":"2020-01-02:03:04:05"}}`, `+I {"ID":1,"AT":"2020-01-02 03:04:05"}`},
		{`{"op_type":"U","primary_keys":["ID"],"before":{"ID":1,"A":1},"after":{"B":null}}`, `+U {"B":null,"ID":1}`},
		{`{"op_type":"U","primary_keys":["ID"],"before":{"ID":1,"A":1},"after":{"ID":2}}`, `-D {"ID":1,"A":1} | +I {"ID":2,"A":1}`},
		{`{"op_type":"U","before":{},"after":{"ID":1,"A":null,"A_isMissing":true,"B":null,"B_isMissing":false}}`, `+U {"ID":1,"B":null}`},
		{`{"op_type":"D","before":{"ID":1}}`, `-D {"ID":1}`},
		{`{"op_type":"T","table":"S.T"}`, `error: "T" was truncated`},
	},
	"format: upsert_kafka": {
		{`{"a":1,"b":2} => {"b":2,"c":3}`, `+U {"b":2,"c":3,"a":1}`},
		{`{"a":1,"b":2} => TOMBSTONE`, `-D {"a":1,"b":2}`},
		{`k => {"c":3}`, `+U {"c":3}`},
		{`k => TOMBSTONE`, `error: set key`},
		{` => TOMBSTONE`, `error: kafka_key is empty`},
		{`{"a":1} => `, `error: neither a row nor a tombstone`},
		{``, ``},
	},
	"format: upsert_kafka, key: [id]": {
		{`7 => {"id":"7"}`, `+U {"id":"7"}`},
		{`007 => {"a":1}`, `+U {"a":1,"id":"007"}`},
		{`a"b => TOMBSTONE`, `-D {"id":"a\"b"}`},
		{`"ab" => TOMBSTONE`, `-D {"id":"ab"}`},
		{`user-7 => {"id":7}`, `error: differs from the Kafka key`},
		{"\x00\x00\x00\x07 => TOMBSTONE", `error: neither JSON nor plain text`},
	},
}

func TestFormats(t *testing.T) {
	for yaml, list := range cases {
		t.Run(yaml, func(t *testing.T) {
			p := build(t, yaml)
			for _, c := range slices.Concat(list, list) { // The second round finds the schemas cached.
				in := message(c[0])
				original := body(t, in)
				out := process(t, p, in)
				require.Equal(t, original, body(t, in))
				if cause, fails := strings.CutPrefix(c[1], "error: "); fails {
					require.Len(t, out, 1, c[0])
					require.ErrorContains(t, out[0].GetError(), cause, c[0])
					require.Equal(t, original, body(t, out[0]))
					continue
				}
				var rows []string
				for _, msg := range out {
					require.NoError(t, msg.GetError(), c[0])
					op, _ := msg.MetaGet("changelog_op")
					rows = append(rows, op+" "+body(t, msg))
				}
				require.Equal(t, c[1], strings.Join(rows, " | "), c[0])
			}
		})
	}
}

func TestMetadata(t *testing.T) {
	for _, c := range []struct {
		format, message string
		millis          int64
		name            string
	}{
		{"debezium", `{"op":"c","after":{},"ts_ms":9,"source":{"ts_ms":5,"db":"d","table":"t"}}`, 5, "d.t"},
		{"debezium", `{"op":"r","after":{},"ts_ms":9,"source":{"ts_ms":0}}`, 9, "."},
		{"canal", `{"type":"INSERT","data":[{}],"es":5000,"ts":9000,"database":"d","table":"t"}`, 5000, "d.t"},
		{"maxwell", `{"type":"insert","data":{},"ts":5,"database":"d","table":"t"}`, 5000, "d.t"},
		{"ogg", `{"op_type":"I","after":{},"op_ts":"2020-01-02 03:04:05.678901","table":"D.T"}`, 1577934245678, "D.T"},
		{"upsert_kafka", `{"a":1} => TOMBSTONE`, 77, "."},
	} {
		msg := process(t, build(t, "format: "+c.format), message(c.message))[0]
		millis, _ := msg.MetaGetMut("changelog_ts")
		require.Equal(t, c.millis, millis, c.message)
		database, _ := msg.MetaGet("changelog_database")
		table, _ := msg.MetaGet("changelog_table")
		require.Equal(t, c.name, database+"."+table)
	}
}

func TestBatchKeepsOrderContextsAndEarlierErrors(t *testing.T) {
	type indexKey struct{}
	var batch service.MessageBatch
	for i, text := range []string{
		`{"op":"u","before":{"id":1},"after":{"id":2}}`, `{`, `{"ts_ms":1}`, `{"ts_ms":1}`, `{"op":"d","before":{"id":2}}`,
	} {
		batch = append(batch, message(text).WithContext(context.WithValue(t.Context(), indexKey{}, i)))
	}
	batch[3].SetError(errors.New("earlier"))
	var got []string
	for _, msg := range process(t, build(t, "format: debezium, key: [id]"), batch...) {
		got = append(got, fmt.Sprint(msg.Context().Value(indexKey{}), " ", body(t, msg), " ", msg.GetError() != nil))
	}
	require.Equal(t, []string{
		`0 {"id":1} false`, `0 {"id":2} false`, `1 { true`, `3 {"ts_ms":1} true`, `4 {"id":2} false`,
	}, got)
}

func TestLint(t *testing.T) {
	lint := func(yaml string) error {
		return service.NewStreamBuilder().AddProcessorYAML("changelog: {" + yaml + "}")
	}
	for yaml := range cases {
		require.NoError(t, lint(yaml))
	}
	require.ErrorContains(t, lint("format: debezium, encodings: {a: decimal}"), "base64_decimal(SCALE)")
	require.ErrorContains(t, lint("format: canal, table_include: '('"), "regular expression")
	require.Error(t, lint("format: avro"))
}

func FuzzProcessor(f *testing.F) {
	var processors []*processor
	for yaml, list := range cases {
		processors = append(processors, build(f, yaml))
		for _, c := range list {
			f.Add(c[0])
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range processors {
			for _, msg := range process(t, p, message(text)) {
				row := jsontext.Value(body(t, msg))
				require.True(t, msg.GetError() != nil || row.Kind() == '{' && row.IsValid(jsontext.AllowDuplicateNames(true)), "%s", row)
			}
		}
	})
}

func BenchmarkDebezium(b *testing.B) {
	const image = `{"id":1234567,"customer":"c-00012345","price":"BNI=","day":18263,"at":1577934245678901,"status":"paid"}`
	const envelope = `{"before":` + image + `,"after":` + image + `,"source":{"version":"2.7.0.Final","connector":"mysql",` +
		`"name":"shop","ts_ms":1577934245678,"snapshot":"false","db":"shop","table":"orders","server_id":1,"gtid":null,` +
		`"file":"binlog.000003","pos":1068,"row":0,"thread":2,"query":null},"op":"u","ts_ms":1577934245999,"transaction":null}`
	for name, text := range map[string]string{"plain": envelope, "schema": withSchema + envelope + "}"} {
		b.Run(name, func(b *testing.B) {
			p, batch := build(b, "format: debezium, key: [id]"), service.MessageBatch{message("1 => " + text)}
			b.ReportAllocs()
			for b.Loop() {
				_, _ = p.ProcessBatch(b.Context(), batch)
			}
		})
	}
}

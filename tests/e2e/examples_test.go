//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

const untilTheEnd = "input.redpanda.stop_at_end=true"

// The examples name their own tables and topics, so these steps share them and run in order.
var exampleSteps = []struct {
	file string
	test func(s *scene, run func(settings ...string))
}{
	{"load_customers.yaml", loadCustomers},
	{"enrich_orders.yaml", enrichOrders},
	{"customer_totals.yaml", customerTotals},
	{"enrich_and_total.yaml", enrichAndTotal},
	{"enrich_to_kafka.yaml", enrichToKafka},
	{"export_table.yaml", exportTable},
	{"copy_table.yaml", copyTable},
	{"csv_backfill.yaml", csvBackfill},
	{"debezium_mirror.yaml", debeziumMirror},
	{"sensor_readings.yaml", sensorReadings},
}

func TestExamples(t *testing.T) {
	t.Parallel()
	untested, err := filepath.Glob(filepath.Join(connect.Root, "examples", "*.yaml"))
	require.NoError(t, err)
	for _, step := range exampleSteps {
		path := filepath.Join(connect.Root, "examples", step.file)
		untested = slices.DeleteFunc(untested, func(other string) bool { return other == path })
		t.Run(step.file, func(t *testing.T) {
			s := newSerialScene(t)
			step.test(s, func(settings ...string) { s.must(s.started(connect.RunFile(path, s.env, settings...)).Succeed(s.ctx)) })
		})
	}
	require.Empty(t, untested)
}

// fillTopic gives every record the key "k".
func (s *scene) fillTopic(topic string, values ...string) {
	s.must(kafka.CreateTopic(s.ctx, topic, 1))
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte("k"), Value: []byte(value)})
	}
	s.produceRecords(records...)
}

func customer(id, name, tier, country, limit, updated string) cells {
	return cells{
		id + " info:name": name, id + " info:tier": tier, id + " info:country": country,
		id + " limits:credit_limit": limit, id + " limits:updated_at": updated,
	}
}

const sampleTime = "2026-02-03 04:05:06.789"

var ada = customer("c1", "Ada", "gold", "DE", cents(999999999998), i64(millis(sampleTime)))

func loadCustomers(s *scene, run func(...string)) {
	s.create("crm:customers", []string{"info", "limits"})
	s.fillTopic("customers", `{"customer_id":"c1","name":"Ada","tier":"gold","country":"DE","credit_limit":9999999999.98,"updated_at":"`+sampleTime+`"}`)
	run()
	s.requireTable("crm:customers", ada)
}

// A float would round the third amount up to a tie, and so past the limit.
var orders = []struct {
	id, customer, amount string
	cents                int64
	overLimit            string
}{
	{"o1", "c1", "9999999999.98", 999999999998, "\x00"},
	{"o2", "c1", `"9999999999.99"`, 999999999999, "\xff"},
	{"o3", "c1", "9999999999.984999999", 999999999998, "\x00"},
	{"o4", "nobody", "0.10", 10, ""},
}

func orderTime(i int) string { return fmt.Sprintf("2026-01-0%d 00:00:00", 9-i) }

func orderCells() cells {
	want := cells{}
	for i, o := range orders {
		want[o.id+" o:customer_id"], want[o.id+" o:amount"], want[o.id+" o:order_ts"] = o.customer, cents(o.cents), i64(millis(orderTime(i)))
	}
	return want
}

func enrichOrders(s *scene, run func(...string)) {
	s.create("crm:orders", []string{"o"})
	var messages []string
	want := orderCells()
	for i, o := range orders {
		messages = append(messages, fmt.Sprintf(`{"order_id":%q,"customer_id":%q,"amount":%s,"quantity":%d,"status":"paid","order_ts":%q}`,
			o.id, o.customer, o.amount, i, orderTime(i)))
		want[o.id+" o:quantity"], want[o.id+" o:status"], want[o.id+" o:tier"], want[o.id+" o:credit_limit"] = i32(i), "paid", "gold", cents(999999999998)
	}
	want["o4 o:tier"], want["o4 o:credit_limit"] = "null", ""
	s.fillTopic("orders", messages...)
	run(untilTheEnd)
	s.requireTable("crm:orders", want)
}

func customerTotals(s *scene, run func(...string)) {
	s.create("crm:customer_stats", []string{"s"})
	run(untilTheEnd)
	s.requireTable("crm:customer_stats", cells{
		"c1 s:orders": i64(3), "c1 s:revenue": cents(2999999999995), "c1 s:last_order": i64(millis(orderTime(0))),
		"nobody s:orders": i64(1), "nobody s:revenue": cents(10), "nobody s:last_order": i64(millis(orderTime(3))),
	})
}

func enrichAndTotal(s *scene, run func(...string)) {
	s.create("crm:orders", []string{"o"})
	customerTotals(s, run)
	want := orderCells()
	for _, o := range orders {
		want[o.id+" o:over_limit"] = o.overLimit
	}
	s.requireTable("crm:orders", want)
}

func enrichToKafka(s *scene, run func(...string)) {
	s.must(kafka.CreateTopic(s.ctx, "enriched_orders", 1))
	run(untilTheEnd)
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Addr()), kgo.ConsumeTopics("enriched_orders"))
	s.must(err)
	defer client.Close()
	var values []string
	for len(values) < len(orders) {
		fetches := client.PollFetches(s.ctx)
		s.must(fetches.Err())
		for _, record := range fetches.Records() {
			require.Equal(s, "k", string(record.Key))
			values = append(values, string(record.Value))
		}
	}
	s.requireEach(values, `"customer":{"name":"Ada","tier":"gold","credit_limit":9999999999.98}}`, `"o2"`, `"amount":9999999999.984999999`, `"customer":null}`)
}

func exportTable(s *scene, run func(...string)) {
	s.putAt("crm:customers", 0, cells{"odd limits:updated_at": "\xff\x00", "odd info:undeclared": "", "\xff info:name": "null"})
	s.env["FILE"], s.env["REJECTS"] = s.env["OUT"], s.env["IN"]
	run()
	require.Equal(s, []string{`{"customer_id":"c1","country":"DE","name":"Ada","tier":"gold","credit_limit":9999999999.98,"updated_at":"2026-02-03T04:05:06.789Z"}`}, s.take())
	rejects, err := os.ReadFile(s.env["REJECTS"])
	s.must(err)
	s.requireEach(slices.Collect(strings.Lines(string(rejects))), "odd", "xFF")
}

func copyTable(s *scene, run func(...string)) {
	s.env["TARGET_ZOOKEEPER"] = hbase.Quorum
	run()
	original := s.cellsOf("crm:customers")
	require.Len(s, original, len(ada)+3)
	s.requireTable("backup:customers", original)
}

func csvBackfill(s *scene, run func(...string)) {
	s.create("crm:customers", []string{"info", "limits"})
	sample, err := os.ReadFile(filepath.Join(connect.Root, "examples", "data", "customers.csv"))
	s.must(err)
	require.Regexp(s, "^\ufeff.*\r\n", string(sample))
	s.give(string(sample) + "c4,Bad,gold,DE,\"1,5\",\r\nc5,Short\r\n c6 ,Last,,,-1,\r\n  \r\nc7,Serial,,,,46056.17\r")
	s.env["FILE"], s.env["REJECTS"] = s.env["IN"], s.env["OUT"]
	run()
	want := customer("c1", "Lovelace, Ada", "gold", "GB", cents(123450), i64(millis("2026-02-03 04:05:06")))
	maps.Copy(want, customer("c2", `Zoë "Z" Müller`, "silver", "DE", cents(9900), i64(millis("2026-02-04 00:00:00"))))
	maps.Copy(want, customer("c3", "Grace\nHopper", "null", "US", "", ""))
	maps.Copy(want, customer("c6", "Last", "null", "null", cents(-100), ""))
	s.requireTable("crm:customers", want)
	var rejects []string
	for _, line := range s.take() {
		var reject struct {
			Row   int
			Cause string
		}
		s.must(json.Unmarshal([]byte(line), &reject))
		rejects = append(rejects, fmt.Sprint(reject.Row, " ", reject.Cause))
	}
	slices.Sort(rejects)
	s.requireEach(rejects, "Updated At is a plain number", "7 table crm:customers: column limits:credit_limit", "wrong number of fields")

	s.give("Customer ID;Name", "c8;Semicolons")
	run()
	s.requireEach(s.take(), "set DELIMITER")
}

func debeziumMirror(s *scene, run func(...string)) {
	s.create("shop:products", []string{"p"})
	row := func(id int, name string) string {
		return fmt.Sprintf(`{"id":%d,"name":%q,"price":"BNI=","released":18263}`, id, name)
	}
	event := func(op, before, after string) string {
		return fmt.Sprintf(`{"op":%q,"before":%s,"after":%s}`, op, before, after)
	}
	s.fillTopic("shop.public.products",
		event("r", "null", row(1, "Lamp")), event("c", "null", row(2, "Desk")), event("c", "null", row(3, "Rug")),
		event("u", "null", row(1, "Floor lamp")), event("u", row(2, "Desk"), row(4, "Desk")), event("d", row(3, "Rug"), "null"))
	s.produceRecords(&kgo.Record{Topic: "shop.public.products", Key: []byte(`{"id":3}`)})
	run(untilTheEnd)
	want := cells{}
	for id, name := range map[int64]string{1: "Floor lamp", 4: "Desk"} {
		want[i64(id)+" p:name"], want[i64(id)+" p:price"], want[i64(id)+" p:released"] = name, cents(1234), i32(18263)
	}
	s.requireTable("shop:products", want)
}

func sensorReadings(s *scene, run func(...string)) {
	s.startJetStream("sensors.>")("sensors.hall",
		`{"sensor":"s1","time":"1970-01-01T00:00:01Z","celsius":21.5}`, `{"sensor":"s1","time":"1970-01-01T00:00:02Z","celsius":-3}`)
	run("input.nats_jetstream.stop_at_end=true")
	address := func(ms int64) string { return salt("s1", 1) + "|s1|" + i64(math.MaxInt64-ms) + " r:celsius" }
	s.requireTable("iot:readings", cells{address(1000): i64(int64(math.Float64bits(21.5))), address(2000): i64(int64(math.Float64bits(-3)))})
}

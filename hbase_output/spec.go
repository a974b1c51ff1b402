// Package hbaseoutput is the hbase_upsert output.
//
// WriteBatch encodes a batch, waits for its turn and queues it. One loop takes what is queued as a flush, merges it per
// row and column, and stamps it. From there the stamps keep the order, so flushes may overlap and retry freely.
package hbaseoutput

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/plan"
)

const (
	name = "hbase_upsert"

	fieldTables      = "tables"
	fieldOperation   = "operation"
	fieldNulls       = "nulls"
	fieldAbsent      = "absent"
	fieldDeleteScope = "delete_scope"
	fieldTimestamp   = "timestamp"
	fieldClock       = "clock"
	fieldTTL         = "ttl"
	fieldGiveUpAfter = "give_up_after"
	fieldBatching    = "batching"
	fieldCount       = "count"
	fieldByteSize    = "byte_size"
	fieldPeriod      = "period"
	fieldMaxInFlight = "max_in_flight"
	fieldCreateTable = "create_table"
	fieldPosition    = "position"
	fieldColumn      = "column"
	fieldSource      = "source"
	fieldSequence    = "sequence"
	fieldKeyed       = "keyed"
	fieldTrustSteps  = "trust_steps"
	fieldMaxAhead    = "max_ahead"
	fieldAdopt       = "adopt"

	wordUnlimited   = "unlimited"
	defaultMaxAhead = 24 * time.Hour

	metadataError = "hbase_error"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Services").
		Summary("Writes messages to HBase as upserts and deletes, at least once and in order, with the bytes that Flink's connector writes.").
		Description("A message is acknowledged once HBase has synced it to the write-ahead log. Faults are waited out in place. "+
			"A bad message goes to `dead_letter`, which also finds its cause in the metadata `"+metadataError+"`. Without one, its partition halts at it.").
		Fields(config.ConnectionFields()...).
		Fields(
			service.NewInterpolatedStringField(config.FieldTable).
				Description("`table` or `namespace:table`. If it is interpolated, `tables` must list the names allowed.").Example("crm:orders"),
			service.NewStringListField(fieldTables).Optional().Advanced().
				Description("The tables that an interpolated `table` may name. A message for any other is a bad message."),
		).
		Fields(config.SchemaFields()...).
		Fields(changeFields()...).
		Fields(deliveryFields()...).
		Fields(positionField(), trustOrderField())
}

func changeFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewInterpolatedStringField(fieldOperation).Optional().Advanced().
			Description("`upsert` (also `+I` and `+U`) or `delete` (also `-D`). `-U` is acknowledged and ignored. " +
				"Defaults to the metadata `" + delivery.MetadataOperation + "`, else `upsert`."),
		service.NewStringField(fieldNulls).Default("write").Advanced().
			Description("For an explicit null: `write` stores Flink's null, `skip` leaves the cell, and `delete` deletes it."),
		service.NewStringField(fieldAbsent).Default("skip").Advanced().
			Description("For a missing field: `skip` leaves the cell, `as_null` treats it as null as Flink does, and `error` " +
				"rejects the message. An upsert with none of the declared fields is always rejected."),
		service.NewStringField(fieldDeleteScope).Default("columns").Advanced().
			Description("What a delete removes: every version of the declared `columns`, or the whole `row`."),
		service.NewObjectField(fieldTimestamp, append(config.SourceFields(), config.UnitField(), maxAheadField())...).Optional().Advanced().
			Description("Stamps cells with a time from the message. The highest stamp then wins, not the latest message, " +
				"and a delete wins a tie. By default the writer's own stamps keep the input's order."),
		service.NewStringField(fieldClock).Default("hbase").Advanced().
			Description("Where the writer's own stamps come from. `hbase` follows the region server's clock, and needs the " +
				"right to read the table. `local` trusts this machine's."),
		service.NewAnyField(fieldTTL).Optional().Advanced().
			Description("How long cells live: a duration, or `field`, `metadata` or `mapping` giving milliseconds, where null means no "+
				"limit. In a family that keeps several versions, an older one with a longer life shows again when a cell expires.").
			Examples("30d", map[string]any{"field": "ttl_ms"}),
		service.NewBoolField(fieldCreateTable).Default(false).Advanced().
			Description("Creates the namespace, table and families that are missing. A new table is pre-split to fit the key's salt."),
	}
}

// It has no Default, because the engine would then fill in a `timestamp` that was not asked for.
func maxAheadField() *service.ConfigField {
	return service.NewStringField(fieldMaxAhead).Optional().Examples("1h", wordUnlimited).
		Description("How far a time may be ahead of this machine's clock, or `unlimited`. A later one is a bad message, since it " +
			"would hide all changes of its cells until then. Defaults to 24h.")
}

func deliveryFields() []*service.ConfigField {
	return []*service.ConfigField{
		service.NewObjectField(fieldBatching,
			service.NewIntField(fieldCount).Default(0).Description("Flush at this many messages. 0 turns it off."),
			service.NewStringField(fieldByteSize).Default("0").Description("Flush at this many bytes of messages. 0 turns it off."),
			service.NewStringField(fieldPeriod).Default(gatherPeriod.String()).Description("Flush this long after the last flush."),
		).Advanced().Description("When to flush, whichever comes first. A busy writer gathers large flushes whatever is set. " +
			"It also flushes when the input goes quiet for " + quietPeriod.String() + ", since the input may be waiting for it."),
		service.NewIntField(fieldMaxInFlight).Default(64).Advanced().
			Description("How many batches are held at once. No value reorders a row's changes."),
		delivery.DeadLetterField(),
		service.NewStringField(fieldGiveUpAfter).Optional().Advanced().
			Description("For batch jobs: after this long without progress, the pipeline ends, commits nothing unwritten, and makes the exit status 1.").
			Example("10m"),
	}
}

func positionField() *service.ConfigField {
	return service.NewObjectField(fieldPosition,
		service.NewStringField(fieldColumn).Description("The cell that records which messages the totals hold, as `family:qualifier`.").Example("s:position"),
		service.NewObjectField(fieldSource, config.SourceFields()...).Optional().
			Description("Names the ordered stream that a message belongs to. Defaults to its Kafka partition or JetStream stream."),
		service.NewObjectField(fieldSequence, config.SourceFields()...).Optional().
			Description("An integer that rises with each message of a source; a message that does not raise it counts as a repeat. "+
				"Defaults to the Kafka offset or JetStream sequence."),
		service.NewBoolField(fieldKeyed).Default(false).
			Description("Promises that all of a row's messages come through one partition, and that one consumer group runs at a time. "+
				"Totals are then cached and written with plain puts, which is much faster. A row that shows otherwise is an error."),
		service.NewBoolField(fieldAdopt).Default(false).
			Description("Continues from totals that have no position, such as Flink's. Otherwise such a row is an error."),
		service.NewBoolField(fieldTrustSteps).Default(false).
			Description("Promises that the steps before this output give a replayed record the same messages for the same rows, in "+
				"order, and that no other output writes those rows. Otherwise only steps that are known to do so are allowed."),
	).Optional().Advanced().Description("Makes `aggregate` columns exact under replay. They need it.")
}

func init() {
	plan.Declare(plan.Output, name, spec(), traits)
	service.MustRegisterBatchOutput(name, config.LintWith(name, spec(), parseSettings), newOutput)
}

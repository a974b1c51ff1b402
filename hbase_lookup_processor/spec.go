// Package hbaselookup is the hbase_lookup processor and its caches.
package hbaselookup

import (
	"cmp"
	"math"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/codec"
	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/hbase"
	"github.com/connect/connect/internal/memory"
	"github.com/connect/connect/internal/plan"
	"github.com/connect/connect/internal/schema"
)

const (
	name = "hbase_lookup"

	fieldTarget            = "target"
	fieldOnMissing         = "on_missing"
	fieldMaxRetries        = "max_retries"
	fieldStaleReads        = "stale_reads"
	fieldCache             = "cache"
	fieldMaxRows           = "max_rows"
	fieldMaxBytes          = "max_bytes"
	fieldExpireAfterWrite  = "expire_after_write"
	fieldExpireAfterAccess = "expire_after_access"
	fieldCacheMissing      = "cache_missing"
	fieldFull              = "full"
	fieldReloadInterval    = "reload_interval"

	missingKeep  = "keep"
	missingDrop  = "drop"
	missingError = "error"

	defaultFullBytes = 1 << 30
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().Categories("Integration").
		Summary("Joins each message with a row of an HBase table.").
		Description("The keys of a batch are de-duplicated and fetched together, and messages keep their order. The row has every "+
			"declared column, with null for an absent cell. A row with none of them is a miss, and so is a null or absent key. "+
			"A failure is never a miss.").
		Fields(config.ConnectionFields()...).
		Field(config.TableField()).
		Fields(config.SchemaFields()...).
		Fields(
			service.NewStringField(fieldTarget).Optional().Example("customer").
				Description("The dot path that gets the row. Unset, the row replaces the message, for use inside `branch`."),
			service.NewStringField(fieldOnMissing).Default(missingKeep).
				Description("`keep` sets the target to null (a left join), `drop` removes the message (an inner join), and `error` makes it a bad "+
					"message. With `error`, no miss is cached."),
			service.NewObjectField(fieldCache,
				service.NewIntField(fieldMaxRows).Optional().Description("The most rows to keep; the least recently used go first."),
				service.NewStringField(fieldMaxBytes).Optional().Example("256MB").
					Description("The most memory to use. Defaults to 160 MiB, or a quarter of the memory limit if that is less; with `full`, to 1 GiB."),
				service.NewStringField(fieldExpireAfterWrite).Optional().Example("10m").Description("How long after it was read a row is used."),
				service.NewStringField(fieldExpireAfterAccess).Optional().Description("How long after its last use a row is kept."),
				service.NewBoolField(fieldCacheMissing).Default(true).Description("Whether to remember that a row does not exist."),
				service.NewBoolField(fieldFull).Default(false).Description("Loads the whole table before the first lookup, instead of rows as they are needed."),
				service.NewStringField(fieldReloadInterval).Optional().Example("1h").
					Description("With `full`, the time between reloads, which run in the background and need room for a second copy. Unset, there are none."),
			).Optional().Description("Off unless a limit, an expiry or `full` is set."),
			service.NewIntField(fieldMaxRetries).Optional().Advanced().
				Description("After this many retries a message counts as bad. Unset, an outage is waited out."),
			service.NewBoolField(fieldStaleReads).Default(false).Advanced().
				Description("Accepts a lookup of columns that the same pipeline writes, which misses the writes that are still on their way. "+
					"Otherwise that is refused."),
			delivery.OnErrorField(),
		)
}

func init() {
	plan.Declare(plan.Processor, name, spec(), traits)
	service.MustRegisterBatchProcessor(name, config.LintWith(name, spec(), parseSettings), newProcessor)
}

func traits(conf *service.ParsedConfig) (plan.Traits, error) {
	s, err := parseSettings(conf)
	if err != nil {
		return plan.Traits{}, err
	}
	f := fields.NewReader(conf)
	return plan.Traits{
		Does:       plan.Halts | plan.Varies | config.Reading(s.schema.KeySources),
		Reads:      config.CellsOf(f, []hbase.TableName{s.table}, s.schema),
		Target:     plan.Field(s.target),
		StaleReads: f.Bool(fieldStaleReads),
	}, f.Err()
}

type settings struct {
	table      hbase.TableName
	schema     *schema.Schema
	renderer   *schema.Renderer
	target     codec.Path // nil to replace the message
	onMissing  string
	maxRetries int
	cache      cacheSettings
}

type cacheSettings struct {
	partial, full                       bool
	maxRows, maxBytes                   int
	expireAfterWrite, expireAfterAccess time.Duration // 0 for never
	cacheMissing                        bool
	reloadInterval                      time.Duration
}

func parseSettings(conf *service.ParsedConfig) (*settings, error) {
	f := fields.NewReader(conf)
	s := &settings{
		table:      config.ReadTable(f),
		onMissing:  f.Choice(fieldOnMissing, missingKeep, missingDrop, missingError),
		maxRetries: hbase.Forever,
		cache:      parseCache(f),
	}
	s.schema, s.renderer = config.ReadRenderedSchema(f, schema.Joined)
	// A partition that halts at a miss must see the row once it is added.
	s.cache.cacheMissing = s.cache.cacheMissing && s.onMissing != missingError
	if f.Has(fieldMaxRetries) {
		s.maxRetries = f.Count(0, fieldMaxRetries)
	}
	if target := f.Literal(fieldTarget); target != "" && target != "." {
		var err error
		s.target, err = codec.ParsePath(target)
		f.Check([]string{fieldTarget}, err)
	}
	return s, f.Err()
}

func parseCache(f *fields.Reader) cacheSettings {
	c := cacheSettings{
		full:              f.Bool(fieldCache, fieldFull),
		maxRows:           f.Count(0, fieldCache, fieldMaxRows),
		maxBytes:          f.Bytes(fieldCache, fieldMaxBytes),
		expireAfterWrite:  f.Duration(fieldCache, fieldExpireAfterWrite),
		expireAfterAccess: f.Duration(fieldCache, fieldExpireAfterAccess),
		cacheMissing:      f.Bool(fieldCache, fieldCacheMissing),
		reloadInterval:    f.Duration(fieldCache, fieldReloadInterval),
	}
	evicts := c.maxRows > 0 || c.expireAfterWrite > 0 || c.expireAfterAccess > 0
	switch {
	case c.full && evicts:
		f.Failf([]string{fieldCache}, "a full cache holds every row, so it takes only max_bytes and reload_interval")
	case c.full:
		c.maxBytes = cmp.Or(c.maxBytes, defaultFullBytes)
	case c.reloadInterval > 0:
		f.Failf([]string{fieldCache}, "reload_interval needs `full: true`; otherwise use expire_after_write")
	case evicts || c.maxBytes > 0:
		c.partial, c.maxRows, c.maxBytes = true, cmp.Or(c.maxRows, math.MaxInt), cmp.Or(c.maxBytes, memory.Budget())
	}
	return c
}

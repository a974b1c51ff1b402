package fromflink

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/connect/connect/internal/flinksql"
)

// options holds the options of one use of a table that are not yet carried over. It keeps its first error.
type options struct {
	line   flinksql.Line // of the table
	unread map[string]flinksql.Option
	legacy bool // the names are those from before Flink 1.11
	err    error
}

// legacyNames gives today's names for old ones that differ by more than the prefix "connector.".
var legacyNames = map[string]string{
	"connector.type":                        "connector",
	"connector.write.buffer-flush.max-size": "sink.buffer-flush.max-size",
	"connector.write.buffer-flush.max-rows": "sink.buffer-flush.max-rows",
	"connector.write.buffer-flush.interval": "sink.buffer-flush.interval",
	"connector.startup-mode":                "scan.startup.mode",
	"connector.startup-timestamp-millis":    "scan.startup.timestamp-millis",
	"connector.sink-partitioner":            "sink.partitioner",
	"format.type":                           "format",
}

func newOptions(line flinksql.Line, list []flinksql.Option) *options {
	o := &options{line: line, unread: map[string]flinksql.Option{}}
	for _, option := range list {
		o.legacy = o.legacy || option.Key == "connector.type"
		key, renamed := legacyNames[option.Key]
		if !renamed {
			key = strings.TrimPrefix(option.Key, "connector.")
		}
		o.unread[key] = option
	}
	// The oldest scripts number their properties: properties.0.key and properties.0.value.
	for i := 0; o.legacy; i++ {
		name, found := o.take(fmt.Sprintf("properties.%d.key", i))
		if !found {
			break
		}
		option, _ := o.take(fmt.Sprintf("properties.%d.value", i))
		option.Key = "connector.properties." + name.Value
		o.unread["properties."+name.Value] = option
	}
	return o
}

func (o *options) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

func (o *options) reject(option flinksql.Option, format string, args ...any) {
	o.fail(max(option.Line, o.line).Errorf("option '%s' %s", option.Key, fmt.Sprintf(format, args...)))
}

// take removes several spellings of an option and returns the first that is set.
func (o *options) take(keys ...string) (option flinksql.Option, found bool) {
	option.Key = keys[0]
	for _, key := range slices.Backward(keys) {
		if candidate, isSet := o.unread[key]; isSet {
			option, found = candidate, true
			delete(o.unread, key)
		}
	}
	return option, found
}

func (o *options) required(keys ...string) flinksql.Option {
	option, _ := o.take(keys...)
	if option.Value = strings.TrimSpace(option.Value); option.Value == "" {
		o.reject(option, "is missing")
	}
	return option
}

// choice returns one of the allowed values, in lower case. The first is the default.
func (o *options) choice(key string, allowed ...string) string {
	option, found := o.take(key)
	if value := strings.ToLower(strings.TrimSpace(option.Value)); slices.Contains(allowed, value) {
		return value
	}
	if found {
		o.reject(option, "is supported only as '%s', not %.40q", strings.Join(allowed, "', '"), option.Value)
	}
	return allowed[0]
}

func (o *options) flag(key string) bool { return o.choice(key, "false", "true") == "true" }

func (o *options) number(key string) int64 {
	option, found := o.take(key)
	n, err := strconv.ParseInt(strings.TrimSpace(option.Value), 10, 64)
	if found && err != nil {
		o.reject(option, "must be a whole number")
	}
	return n
}

var (
	durationPattern = regexp.MustCompile(`^(\d+)\s*([a-zµ]*)$`)
	durationUnits   = map[time.Duration]string{
		24 * time.Hour: "d day days", time.Hour: "h hour hours", time.Minute: "m min mins minute minutes",
		time.Second: "s sec secs second seconds", time.Millisecond: " ms milli millis millisecond milliseconds",
		time.Microsecond: "µs micro micros microsecond microseconds", time.Nanosecond: "ns nano nanos nanosecond nanoseconds",
	}
	zeroUnits = regexp.MustCompile(`([hm])(0m)?0s$`)
)

// duration returns Flink's "10 min" as "10m", and "" for none or zero. A bare number is milliseconds.
func (o *options) duration(key string) string {
	option, found := o.take(key)
	if match := durationPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(option.Value))); match != nil {
		n, _ := strconv.ParseInt(match[1], 10, 64)
		for unit, names := range durationUnits {
			switch {
			case !slices.Contains(strings.Split(names, " "), match[2]) || n >= math.MaxInt64/int64(unit):
			case n == 0:
				return ""
			default:
				return zeroUnits.ReplaceAllString((time.Duration(n) * unit).String(), "$1")
			}
		}
	}
	if found {
		o.reject(option, "must be a duration such as '10 min', of less than 290 years")
	}
	return ""
}

// takeAll removes the options with one of the prefixes and returns their keys, sorted, and the options by key.
func (o *options) takeAll(prefixes ...string) (keys []string, taken map[string]flinksql.Option) {
	taken = maps.Clone(o.unread)
	for _, key := range slices.Sorted(maps.Keys(o.unread)) {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			keys = append(keys, key)
			delete(o.unread, key)
		}
	}
	return keys, taken
}

// tuning removes options whose values are no secret, and returns them as the lines of a comment.
func (o *options) tuning(heading string, keys ...string) []string {
	var items []string
	for _, key := range keys {
		if option, found := o.take(key); found {
			items = append(items, option.Key+" = "+option.Value)
		}
	}
	return listed(heading, items)
}

// rest returns a comment that lists the options left, without their values, since any of them may be a secret.
func (o *options) rest() []string {
	keys, taken := o.takeAll("")
	for i, key := range keys {
		keys[i] = taken[key].Key
	}
	return listed("These options have no counterpart:", keys)
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)

// secret returns the environment variable that stands for one option of a table.
func (t *translator) secret(tb *table, name, meaning string) variable {
	meaning = fmt.Sprintf("%s of table %s", meaning, strings.Join(tb.Name, "."))
	base := "FLINK_" + strings.Trim(notInVariable.ReplaceAllString(strings.ToUpper(tb.name()+"_"+name), "_"), "_")
	name = base
	for i := 2; t.variables[name] != "" && t.variables[name] != meaning; i++ {
		name = fmt.Sprint(base, "_", i)
	}
	t.variables[name] = meaning
	return variable(name)
}

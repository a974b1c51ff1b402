package plan

import (
	"regexp"
	"strings"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
)

const interpolationStart = "${!"

// mappingFields are the fields that hold Bloblang, in any component. The mapping processors have it as their one value.
var mappingFields = map[string]bool{
	"mapping": true, "mutation": true, "bloblang": true, "check": true, "skip_on": true, "request_map": true,
	"result_map": true, "args_mapping": true, "fields_mapping": true, "timestamp_mapping": true,
	"extract_tracing_map": true, "inject_tracing_map": true,
}

// A probe is a Bloblang environment that lacks some functions. Code that does not parse in it calls one of them.
type probe struct {
	env  *bloblang.Environment
	does Trait
}

var probes = sync.OnceValue(func() []probe {
	env := bloblang.GlobalEnvironment().Deactivated()
	return []probe{
		{env.WithoutFunctions("meta", "metadata", "root_meta"), ReadsMetadata},
		{env.WithoutFunctions("batch_index", "batch_size"), SeesBatches | Unsteady},
		{env.WithoutMethods("from", "from_all"), SeesBatches | Merges},
		{env.WithoutFunctions("count", "counter"), KeepsState},
		{env.WithoutFunctions("now", "random_int", "uuid_v4", "uuid_v7", "nanoid", "ksuid", "hostname", "timestamp_unix",
			"timestamp_unix_milli", "timestamp_unix_micro", "timestamp_unix_nano"), Unsteady},
		{env.WithoutFunctions("errored", "error"), HandlesErrors},
		{env.WithoutFunctions("deleted"), Drops},
		// The parser keeps no trace of the @ syntax in an imported file, or in code that a message brings.
		{env.WithDisabledImports().WithoutMethods("bloblang"), ReadsMetadata | SeesBatches},
	}
})

// metadataQuery matches @ and the key after it, if any. A match inside a string literal only costs speed.
var metadataQuery = regexp.MustCompile(`@(\w*)`)

func mappingTraits(code string) Trait {
	return codeTraits(code, func(env *bloblang.Environment) error {
		_, err := env.Parse(code)
		return err
	})
}

// interpolationTraits leaves out what only a mapping can do: text that shows an error does not handle it.
func interpolationTraits(text string) Trait {
	does := codeTraits(text, func(env *bloblang.Environment) error { return env.CheckInterpolatedString(text) })
	return does &^ (HandlesErrors | Drops | Merges)
}

func codeTraits(code string, parseIn func(*bloblang.Environment) error) Trait {
	if parseIn(bloblang.GlobalEnvironment().Deactivated()) != nil {
		return 0 // It is not Bloblang, or else the linter refuses it.
	}
	var does Trait
	for _, p := range probes() {
		does |= p.does.If(parseIn(p.env) != nil)
	}
	for _, match := range metadataQuery.FindAllStringSubmatch(code, -1) {
		does |= ReadsMetadata.If(match[1] == "") | Reading(match[1])
	}
	return does
}

// Reading returns the traits of a component that reads one metadata key. They are none unless the key is one that an
// input can skip.
func Reading(key string) Trait {
	switch {
	case key == "kafka_key" || key == "kafka_tombstone_message":
		return ReadsKey
	case strings.HasPrefix(key, "kafka_") || key == "hbase_timestamp" || key == "changelog_ts":
		return ReadsMetadata
	}
	return 0
}

// Package reference generates the field reference and the JSON Schema from the component specs, and fails when the
// files in docs are stale. `make docs` rewrites them.
package reference

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"github.com/connect/connect/cli"
	_ "github.com/connect/connect/plugins/file"
	_ "github.com/connect/connect/plugins/hbase"
	_ "github.com/connect/connect/plugins/kafka"
	_ "github.com/connect/connect/plugins/nats"
	_ "github.com/connect/connect/plugins/prometheus"
)

var update = flag.Bool("update", false, "rewrite the generated files")

const introduction = `# Field reference

<!-- Generated from the component specs by make docs. -->

This page covers the components that connect adds to Benthos. ` + "`connect list`" + ` names all the others, and
` + "`connect create INPUT/PROCESSOR/OUTPUT`" + ` prints a pipeline with their fields. ` + "`kafka_franz`" + ` is another name for ` + "`redpanda`" + `.

For completion in an editor, start a pipeline with this line:

` + "```" + `
# yaml-language-server: $schema=path/to/docs/connect.schema.json
` + "```" + `
`

// A section is a list of fields that several components share, and that the page gives once.
type section struct {
	title      string
	components []string
	fields     []string
}

var shared = []section{
	{"HBase connection", []string{"hbase_upsert", "hbase_lookup", "hbase_scan"},
		[]string{"zookeeper_quorum", "znode_parent", "bootstrap_servers", "hbase_site", "properties", "user", "tls", "kerberos"}},
	{"HBase schema", []string{"hbase_upsert", "hbase_lookup", "hbase_scan"}, []string{"row_key", "families", "shape", "null_string_literal"}},
	{"Kafka connection", []string{"redpanda"},
		[]string{"seed_brokers", "client_id", "tls", "sasl", "tcp", "metadata_max_age", "request_timeout_overhead", "conn_idle_timeout"}},
	{"NATS connection", []string{"nats", "nats_jetstream"}, []string{"urls", "max_reconnects", "tls", "tls_handshake_first", "auth"}},
}

func (s section) has(field service.TemplateDataPluginField) bool {
	top, _, _ := strings.Cut(strings.ReplaceAll(field.FullName, "[]", ""), ".")
	return slices.Contains(s.fields, top)
}

func components(t *testing.T) (all []service.TemplateDataPlugin) {
	env := service.GlobalEnvironment()
	for _, kind := range []struct {
		get   func(string) (*service.ConfigView, bool)
		names []string
	}{
		{env.GetOutputConfig, []string{"hbase_upsert"}},
		{env.GetProcessorConfig, []string{"hbase_lookup", "changelog"}},
		{env.GetInputConfig, []string{"hbase_scan", "redpanda", "nats", "nats_jetstream", "file", "csv", "stdin"}},
		{env.GetScannerConfig, []string{"lines"}},
		{env.GetOutputConfig, []string{"redpanda", "nats", "nats_jetstream"}},
		{env.GetBufferConfig, []string{"gather"}},
		{env.GetMetricsConfig, []string{"prometheus"}},
	} {
		for _, name := range kind.names {
			view, registered := kind.get(name)
			require.True(t, registered, name)
			data, err := view.TemplateData()
			require.NoError(t, err)
			all = append(all, data)
		}
	}
	return all
}

// summary keeps the first paragraph of a description that Benthos wrote, and drops its AsciiDoc.
func summary(description string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(description), "\n\n")
	return strings.ReplaceAll(strings.Join(strings.Fields(asciiDocLink.ReplaceAllString(first, "$1")), " "), "|", `\|`)
}

var asciiDocLink = regexp.MustCompile(`(?:xref:|https?://)[^\s\[]+\[([^\]^]*)\^?\]`)

func writeFields(page *bytes.Buffer, fields []service.TemplateDataPluginField) {
	if len(fields) > 0 {
		page.WriteString("\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n")
	}
	for _, f := range fields {
		kind, fallback := strings.Replace(f.Type, "unknown", "any", 1), ""
		if f.IsInterpolated {
			kind += ", interpolated"
		}
		if f.DefaultMarshalled != "" {
			fallback = "`" + f.DefaultMarshalled + "`"
		}
		fmt.Fprintf(page, "| `%s` | %s | %s | %s |\n", f.FullName, kind, fallback, summary(f.Description))
	}
}

func referencePage(t *testing.T) []byte {
	page, sections := bytes.NewBufferString(introduction), map[string][]service.TemplateDataPluginField{}
	for _, c := range components(t) {
		fmt.Fprintf(page, "\n## %s (%s)\n\n%s\n", c.Name, c.Type, strings.TrimSpace(c.Summary+" "+c.Description))
		for _, s := range shared {
			if slices.Contains(s.components, c.Name) {
				fmt.Fprintf(page, "\nIt takes the [%s](#%s) fields.\n", s.title, strings.ToLower(strings.ReplaceAll(s.title, " ", "-")))
				sections[s.title] = slices.DeleteFunc(slices.Clone(c.Fields), func(f service.TemplateDataPluginField) bool { return !s.has(f) })
				c.Fields = slices.DeleteFunc(c.Fields, s.has)
			}
		}
		writeFields(page, c.Fields)
	}
	for _, s := range shared {
		fmt.Fprintf(page, "\n## %s\n", s.title)
		writeFields(page, sections[s.title])
	}
	return page.Bytes()
}

func requireCurrent(t *testing.T, name string, want []byte) {
	path := "../../docs/" + name
	if *update {
		require.NoError(t, os.WriteFile(path, want, 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got), "docs/%s is stale: run make docs", name)
}

func TestTheFieldReferenceIsCurrent(t *testing.T) {
	requireCurrent(t, "reference.md", referencePage(t))
}

func TestTheJSONSchemaIsCurrent(t *testing.T) {
	schema, err := cli.Schema().MarshalJSONSchema()
	require.NoError(t, err)
	requireCurrent(t, "connect.schema.json", append(schema, '\n'))
}

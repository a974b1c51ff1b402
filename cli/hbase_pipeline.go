package cli

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/urfave/cli/v2"
	"gopkg.in/yaml.v3"

	"github.com/connect/connect/config"
	hbaseinput "github.com/connect/connect/hbase_input"
	hbaselookup "github.com/connect/connect/hbase_lookup_processor"
	hbaseoutput "github.com/connect/connect/hbase_output"
	"github.com/connect/connect/internal/plan"
)

var useParsers = map[string]func(string) (config.Use, error){
	"hbase_scan": hbaseinput.ParseUse, "hbase_lookup": hbaselookup.ParseUse, "hbase_upsert": hbaseoutput.ParseUse,
}

// loadTargets reads a pipeline as run does, builds none of it, and returns the targets that --table and --label leave.
func loadTargets(c *cli.Context, path string) ([]target, error) {
	pipeline, err := readPipeline(c, path)
	if err != nil {
		return nil, err
	}
	text, err := selfContained(pipeline)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var targets []target
	err = Schema().NewStreamConfigWalker().WalkComponentsYAML(text, func(component *service.WalkedComponent) error {
		found, err := targetsOf(component, text)
		targets = append(targets, found...)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("%s has no %s; name any resource files with -r", path, strings.Join(slices.Sorted(maps.Keys(useParsers)), " or "))
	}
	return narrow(targets, c.String(flagTable), c.String(flagLabel))
}

func readPipeline(c *cli.Context, path string) (*service.StreamBuilder, error) {
	if err := eachFile(c.StringSlice(flagEnvFile), setVariables); err != nil {
		return nil, err
	}
	pipeline, err := newPipelineReader()
	if err != nil {
		return nil, err
	}
	if err := readFile(path, linted(pipeline.SetYAML)); err != nil {
		return nil, err
	}
	for _, setting := range c.StringSlice(flagSet) {
		field, value, _ := strings.Cut(setting, "=")
		if err := pipeline.SetFields(field, &yaml.Node{Kind: yaml.ScalarNode, Value: value}); err != nil {
			return nil, fmt.Errorf("--%s %s: %w", flagSet, field, err)
		}
	}
	return pipeline, eachFile(c.StringSlice(flagResources), linted(pipeline.AddResourcesYAML))
}

// newPipelineReader returns a builder that only reads. A builder blanks each secret field before it shows a component,
// so this one gets a copy of the schema in which no field has a scrubber.
func newPipelineReader() (*service.StreamBuilder, error) {
	encoded, err := Schema().MarshalJSONV0()
	if err != nil {
		return nil, err
	}
	schema, err := service.ConfigSchemaFromJSONV0(bytes.ReplaceAll(encoded, []byte(`"scrubber":`), []byte(`"unused":`)))
	if err != nil {
		return nil, err
	}
	builder := schema.Environment().NewStreamBuilder()
	builder.SetSchema(schema)
	builder.DisableLinting() // the copy has only stubs of the functions that lint rules call
	return builder, nil
}

// selfContained writes a pipeline without aliases, so that each component can be parsed alone.
func selfContained(pipeline *service.StreamBuilder) ([]byte, error) {
	text, err := pipeline.AsYAML()
	if err != nil {
		return nil, err
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return nil, err
	}
	plain, err := plan.WithoutAliases(&root)
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(plain)
}

func eachFile(patterns []string, use func(string) error) error {
	paths, err := service.Globs(service.OSFS(), patterns...)
	for _, path := range paths {
		err = errors.Join(err, readFile(path, use))
	}
	return err
}

func readFile(path string, use func(string) error) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := use(string(text)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func setVariables(dotenv string) error {
	variables, err := service.ParseEnvFile([]byte(dotenv))
	for name, value := range variables {
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}

// linted refuses a file with lint errors or an unset variable, as run does.
func linted(use func(string) error) func(string) error {
	return func(text string) error {
		lints, err := Schema().NewStreamConfigLinter().LintYAML([]byte(text))
		for _, lint := range lints {
			err = errors.Join(err, lint)
		}
		if err != nil {
			return err
		}
		return use(text)
	}
}

func targetsOf(component *service.WalkedComponent, pipeline []byte) ([]target, error) {
	parse := useParsers[component.Name]
	if parse == nil {
		return nil, nil
	}
	var fields map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(component.ConfigYAML()), &fields); err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(new(fields[component.Name]))
	if err != nil {
		return nil, err
	}
	use, err := parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", component.Path, err)
	}
	var targets []target
	for _, table := range use.Tables {
		targets = append(targets, target{
			Use:      use,
			pipeline: pipeline,
			table:    table,
			kind:     component.Name,
			label:    component.Label,
			path:     component.Path,
		})
	}
	return targets, nil
}

package cli

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/connect/connect/internal/plan"
)

// The public API shows no file but the main one, and that only once its buffer is chosen. So these read the files that
// the engine reads, for the plan.

var sections = []string{"input", "buffer", "pipeline", "output"}

// readAgain returns a file's content, and leaves it for the engine to read too.
func readAgain(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s can be read only once, so the pipeline cannot be checked: use a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, info.Size())) // /dev/stdin can share its offset
}

func readDocument(path string) (*yaml.Node, error) {
	text, err := readAgain(path)
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(fillInVariables(string(text))), &document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(document.Content) == 0 {
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	}
	return document.Content[0], nil
}

// variable matches ${NAME}, with an optional :default and |base64decode, or one that is escaped by doubled braces.
var variable = regexp.MustCompile(`\$\{\{([\w.]+(?::[^}]*)?)\}\}|\$\{([\w.]+)(?::((?:\$\{[^}]+\}|[^}])*?))?(\|base64decode)?\}`)

// fillInVariables keeps every line where it is.
func fillInVariables(text string) string {
	return variable.ReplaceAllStringFunc(text, func(use string) string {
		parts := variable.FindStringSubmatch(use)
		escaped, name, fallback, encoded := parts[1], parts[2], parts[3], parts[4] != ""
		if escaped != "" {
			return "${" + escaped + "}"
		}
		value := os.Getenv(name)
		if value == "" {
			value = fallback
		}
		if encoded {
			decoded, _ := base64.StdEncoding.DecodeString(value) // The engine reports a bad one.
			value = string(decoded)
		}
		return strings.ReplaceAll(value, "\n", `\n`)
	})
}

func readDocuments(patterns []string) ([]*yaml.Node, error) {
	paths, err := service.Globs(service.OSFS(), patterns...)
	var documents []*yaml.Node
	for _, path := range paths {
		document, readErr := readDocument(path)
		documents = append(documents, document)
		err = errors.Join(err, readErr)
	}
	return documents, err
}

func readTemplates(patterns []string) ([]plan.Template, error) {
	var templates []plan.Template
	err := eachFile(patterns, func(text string) error {
		var template plan.Template
		err := yaml.Unmarshal([]byte(text), &template)
		templates = append(templates, template)
		return err
	})
	return templates, err
}

// readStreams returns the pipelines in the arguments of `streams`. It leaves to the engine those that it cannot read.
func readStreams(patterns []string) (paths []string, pipelines []*yaml.Node) {
	targets, _ := service.Globs(service.OSFS(), patterns...)
	for _, target := range targets {
		_ = filepath.WalkDir(target, func(path string, entry fs.DirEntry, err error) error {
			extension := filepath.Ext(path)
			isStream := (extension == ".yaml" || extension == ".yml") && !strings.HasSuffix(path, "_benthos_test"+extension)
			if err != nil || entry.IsDir() || path != target && !isStream {
				return err
			}
			if document, err := readDocument(path); err == nil {
				paths = append(paths, path)
				pipelines = append(pipelines, document)
			}
			return nil
		})
	}
	return paths, pipelines
}

// documentOf returns the main configuration as the engine has parsed it, with --set applied.
func documentOf(conf *service.ParsedConfig) *yaml.Node {
	members := map[string]any{}
	for _, name := range append(sections, "input_resources", "processor_resources", "output_resources", "cache_resources") {
		if value, err := conf.FieldAny(name); err == nil {
			members[name] = value
		}
	}
	return nodeOf(members)
}

// nodeOf keeps the nodes in a tree as they are. Encoding them would cut their aliases off from the anchors.
func nodeOf(tree any) *yaml.Node {
	node := &yaml.Node{}
	switch value := tree.(type) {
	case *yaml.Node:
		return value
	case map[string]any:
		node.Kind = yaml.MappingNode
		for name, member := range value {
			node.Content = append(node.Content, nodeOf(name), nodeOf(member))
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range value {
			node.Content = append(node.Content, nodeOf(item))
		}
	default:
		_ = node.Encode(value) // It is a scalar.
	}
	return node
}

// holdsPipeline reports whether the user wrote any part of a pipeline. The engine keeps those as nodes.
func holdsPipeline(conf *service.ParsedConfig) bool {
	for _, name := range []string{"input", "output"} {
		if section, _ := conf.FieldAny(name); section != nil {
			if _, written := section.(*yaml.Node); written {
				return true
			}
		}
	}
	processors, _ := conf.FieldAnyList("pipeline", "processors")
	return len(processors) > 0
}

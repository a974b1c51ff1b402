package cli

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/connect/connect/config"
	"github.com/connect/connect/internal/plan"
)

// lint checks the files of a lint command, ahead of Benthos. Mistakes in columns end the command, since a component's lint
// rule sees values and not their lines, and does not run at all if a name repeats. Refusals wait for Benthos's own complaints.
func (l *launch) lint() error {
	// service.GlobsAndSuperPaths always fails in v4.60.0, so "dir/..." becomes a pattern here.
	var patterns []string
	for _, arg := range l.command.Args().Slice() {
		if dir, recursive := strings.CutSuffix(arg, "..."); recursive {
			patterns = append(patterns, filepath.Join(dir, "**", "*.yaml"), filepath.Join(dir, "**", "*.yml"))
		} else {
			patterns = append(patterns, arg)
		}
	}
	paths, _ := service.Globs(service.OSFS(), patterns...)
	var mistakes error
	for _, path := range slices.Concat(paths, []string{l.command.String("config")}) {
		mistakes = errors.Join(mistakes, lintColumns(path))
		l.lintPlan(path)
	}
	return mistakes
}

// lintPlan judges a file that names both an input and an output. Benthos reports one that cannot be read or planned.
func (l *launch) lintPlan(path string) {
	document, err := readDocument(path)
	if err != nil {
		return
	}
	named := map[string]bool{}
	for key := range pairs(document) {
		named[key.Value] = true
	}
	if !named["input"] || !named["output"] {
		return
	}
	p, err := l.plan(plan.Config{Pipelines: []*yaml.Node{document}, DefaultThreads: 1, MayGather: true})
	if err != nil {
		return
	}
	for _, refusal := range p.Refusals {
		l.lints = append(l.lints, fmt.Sprintf("%s(%d,1) Refused: %s", path, max(refusal.Line, 1), refusal))
	}
}

func lintColumns(path string) (mistakes error) {
	var root yaml.Node
	text, err := readAgain(path)
	if err != nil || yaml.Unmarshal(text, &root) != nil {
		return nil // Benthos reports it
	}
	eachFamilies(&root, func(families *yaml.Node) {
		checkFamilies(families, func(at *yaml.Node, problem string) {
			mistakes = errors.Join(mistakes, fmt.Errorf("%s(%d,%d) %s", path, at.Line, at.Column, problem))
		})
	})
	return mistakes
}

func eachFamilies(node *yaml.Node, visit func(*yaml.Node)) {
	for key, component := range pairs(node) {
		for field, value := range pairs(component) {
			if strings.HasPrefix(key.Value, "hbase_") && field.Value == config.FieldFamilies {
				visit(value)
			}
		}
	}
	for _, child := range node.Content {
		eachFamilies(child, visit)
	}
}

func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i+1 < len(node.Content); i += 2 {
			if node.Content[i].Tag != "!!merge" && !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

func checkFamilies(families *yaml.Node, report func(at *yaml.Node, problem string)) {
	lines := map[string]int{}
	repeats := func(kind, name string, key *yaml.Node) bool {
		line, repeated := lines[name]
		lines[name] = key.Line
		if repeated {
			report(key, fmt.Sprintf("%s %s is already declared on line %d; declare it once", kind, name, line))
		}
		return repeated
	}
	for family, columns := range pairs(families) {
		repeats("family", family.Value, family)
		for qualifier, column := range pairs(columns) {
			name := family.Value + ":" + qualifier.Value
			var settings any
			err := column.Decode(&settings)
			// The rest of a type that YAML split is explained by its first half, and variables are not filled in yet.
			if repeats("column", name, qualifier) || strings.HasSuffix(name, ")") && settings == nil || strings.Contains(fmt.Sprint(settings), "${") {
				continue
			}
			if err == nil {
				err = config.CheckColumn(settings)
			}
			if err != nil {
				report(qualifier, fmt.Sprintf("column %s: %v", name, err))
			}
		}
	}
}

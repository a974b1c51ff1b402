package cli

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"

	"github.com/connect/connect/config"
)

// lintColumns checks the columns in the files of a lint command, ahead of Benthos. A component's lint rule sees values
// and not their lines, and does not run at all if a name repeats.
func lintColumns(args []string) (problems []string) {
	command := slices.Index(args, "lint")
	if command < 0 {
		return nil
	}
	// service.GlobsAndSuperPaths always fails in v4.60.0, so "dir/..." becomes a pattern here.
	var patterns []string
	for _, arg := range args[command+1:] {
		if dir, recursive := strings.CutSuffix(arg, "..."); recursive {
			patterns = append(patterns, filepath.Join(dir, "**", "*.yaml"), filepath.Join(dir, "**", "*.yml"))
		} else {
			patterns = append(patterns, arg)
		}
	}
	paths, _ := service.Globs(service.OSFS(), patterns...)
	for _, path := range paths {
		var root yaml.Node
		text, err := os.ReadFile(path) // the user's own file
		if err != nil || yaml.Unmarshal(text, &root) != nil {
			continue // Benthos reports it
		}
		eachFamilies(&root, func(families *yaml.Node) {
			checkFamilies(families, func(at *yaml.Node, problem string) {
				problems = append(problems, fmt.Sprintf("%s(%d,%d) %s", path, at.Line, at.Column, problem))
			})
		})
	}
	return problems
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
		if lines[name] = key.Line; repeated {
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

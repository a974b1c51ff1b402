package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A scenario takes some measurements on a cluster, and prints a line for each.
type scenario struct {
	name    string
	cluster *cluster
	run     func(context.Context, *rig) error
}

// Neighbours with the same cluster share one start of it.
var suites = []struct {
	name      string
	scenarios []scenario
}{
	{"main", mainSuite()},
	{"width", widthSuite()},
	{"limits", limitsSuite()},
	{"network", networkSuite()},
}

// selectScenarios returns the named scenarios, or without names the suite's, in the order of the suites.
func selectScenarios(suiteName, names string) ([]scenario, error) {
	wanted := strings.Fields(strings.ToLower(strings.ReplaceAll(names, ",", " ")))
	var selected []scenario
	for _, suite := range suites {
		whole := len(wanted) == 0 && (strings.EqualFold(suiteName, suite.name) || strings.EqualFold(suiteName, "all"))
		for _, s := range suite.scenarios {
			if whole || slices.Contains(wanted, s.name) {
				selected = append(selected, s)
			}
		}
	}
	for _, name := range wanted {
		if !slices.ContainsFunc(selected, func(s scenario) bool { return s.name == name }) {
			return nil, fmt.Errorf("there is no job %q; choose from%s", name, scenarioNames())
		}
	}
	if len(selected) == 0 {
		return nil, fmt.Errorf("there is no suite %q; choose main, width, limits, network or all", suiteName)
	}
	return selected, nil
}

func scenarioNames() string {
	var text strings.Builder
	for _, suite := range suites {
		fmt.Fprintf(&text, "\n%s:", suite.name)
		for _, s := range suite.scenarios {
			text.WriteString(" " + s.name)
		}
	}
	return text.String()
}

// comparing is the scenario that measures the jobs in turn, under the name of the first.
func comparing(c *cluster, jobs ...job) scenario {
	return scenario{jobs[0].name, c, func(ctx context.Context, r *rig) error {
		for _, j := range jobs {
			if _, err := r.compare(ctx, j); err != nil {
				return err
			}
		}
		return nil
	}}
}

package fields

import (
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// LintWith makes a component's own parser its lint rule, so that `lint` refuses all that `run` would, and each check
// is written once. The parser must read no file and start nothing. rule is Bloblang that lists more problems in variable.
func LintWith[T any](component string, spec *service.ConfigSpec, parse func(*service.ParsedConfig) (T, error), rule, variable string) *service.ConfigSpec {
	// A lint rule can only be Bloblang, so the parser becomes a function. Deprecated hides it from listings.
	function := component + "_problems"
	functionSpec := bloblang.NewPluginSpec().Deprecated().Description("For internal use.").Param(bloblang.NewAnyParam("config"))
	err := bloblang.RegisterFunctionV2(function, functionSpec, func(args *bloblang.ParsedParams) (bloblang.Function, error) {
		tree, err := args.Get("config")
		return func() (any, error) {
			if err := check(spec, tree, parse); err != nil {
				return []any{err.Error()}, nil
			}
			return []any{}, nil
		}, err
	})
	if err != nil {
		panic(err)
	}
	return spec.LintRule(fmt.Sprintf("%sroot = $%s.concat(%s(this))", rule, variable, function))
}

func check[T any](spec *service.ConfigSpec, tree any, parse func(*service.ParsedConfig) (T, error)) error {
	text, err := yaml.Marshal(tree)
	if err != nil {
		return err
	}
	conf, err := spec.ParseYAML(string(text), nil)
	if err != nil {
		return nil // a missing or mistyped field, which the engine reports with its line
	}
	_, err = parse(conf)
	return err
}

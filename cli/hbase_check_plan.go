package cli

import (
	"fmt"
	"io"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/connect/connect/internal/plan"
)

// checkPlan prints what the plan finds in a pipeline, and reports whether `run` would accept it.
func checkPlan(w io.Writer, pipeline []byte) (accepted bool, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal(pipeline, &document); err != nil {
		return false, err
	}
	p, err := plan.Build(plan.Config{Schema: Schema(), Pipelines: []*yaml.Node{&document}, DefaultThreads: 1, MayGather: true})
	if err != nil {
		return false, err
	}
	fmt.Fprintln(w, "The pipeline")
	for _, refusal := range p.Refusals {
		printStep(w, "FAIL", "plan", refusal.Reason+"\nFix: "+refusal.Fix+".")
	}
	for _, finding := range p.Findings {
		if len(p.Refusals) == 0 {
			printStep(w, "ok", finding.Name, finding.Path+": "+strings.Join(finding.Explain(), "\n"))
		}
	}
	fmt.Fprintln(w)
	return len(p.Refusals) == 0, nil
}

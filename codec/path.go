package codec

import (
	"fmt"
	"strings"
)

// A Path leads from the top of a JSON document to a value, by object keys and array indexes. The empty Path is the
// document itself.
type Path []string

var (
	unescapeStep = strings.NewReplacer("~1", ".", "~0", "~")
	escapeStep   = strings.NewReplacer(".", "~1", "~", "~0")
)

// ParsePath reads a dot path. As in Benthos, ~1 stands for a dot in a name and ~0 for a tilde. A lone dot is the document.
func ParsePath(text string) (Path, error) {
	if text == "." {
		return Path{}, nil
	}
	path := Path(strings.Split(text, "."))
	for i, step := range path {
		if step == "" {
			return nil, fmt.Errorf("path %q has an empty name; write it as customer.id", text)
		}
		path[i] = unescapeStep.Replace(step)
	}
	return path, nil
}

func (p Path) String() string {
	if len(p) == 0 {
		return "."
	}
	steps := make([]string, len(p))
	for i, step := range p {
		steps[i] = escapeStep.Replace(step)
	}
	return strings.Join(steps, ".")
}

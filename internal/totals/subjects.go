package totals

import (
	"slices"
	"strings"
)

// A kinship says how the messages of one source of a row relate to those of another.
type kinship int

const (
	unrelated   kinship = iota // they are of different topics or streams
	apart                      // they are of one stream, and have no subject in common
	overlapping                // they have some subjects in common
	covering                   // the first has every subject of the second
)

// relate compares two sources, each a name that may be followed by JetStream subjects, with spaces between.
func relate(first, second string) kinship {
	firstName, firstSubjects := splitSource(first)
	secondName, secondSubjects := splitSource(second)
	if firstName != secondName {
		return unrelated
	}
	allCovered, anyShared := true, false
	for _, subject := range secondSubjects {
		covered := slices.ContainsFunc(firstSubjects, func(filter string) bool { return relateSubjects(filter, subject) == covering })
		shared := slices.ContainsFunc(firstSubjects, func(filter string) bool { return relateSubjects(filter, subject) != apart })
		allCovered = allCovered && covered
		anyShared = anyShared || shared
	}
	switch {
	case allCovered:
		return covering
	case anyShared:
		return overlapping
	}
	return apart
}

func splitSource(source string) (name string, subjects []string) {
	name, listed, filtered := strings.Cut(source, " ")
	if !filtered {
		listed = ">"
	}
	return name, strings.Split(listed, " ")
}

// relateSubjects compares two patterns of tokens, in which * stands for any one token and > for one or more.
func relateSubjects(first, second string) kinship {
	a, b := strings.Split(first, "."), strings.Split(second, ".")
	result := covering
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == ">":
			return result
		case b[i] == ">":
			return overlapping
		case a[i] == "*" || a[i] == b[i]:
		case b[i] == "*":
			result = overlapping
		default:
			return apart
		}
	}
	if len(a) != len(b) {
		return apart
	}
	return result
}

package fields

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// These read values that people spell in more than one way.

// Bytes reads a size, such as 1000000, 64MB or 1GiB.
func (f *Reader) Bytes(path ...string) int {
	text := f.String(path...)
	if text == "" {
		return 0
	}
	n, err := humanize.ParseBytes(text)
	if err != nil || n > 1<<50 {
		f.Failf(path, "%q is not a size; write it as 1000000, 64MB or 1GiB", text)
	}
	return int(n)
}

// Duration reads a duration that is not negative.
func (f *Reader) Duration(path ...string) time.Duration {
	d, err := parseDuration(f.Text(path...))
	f.Check(path, err)
	return d
}

// SignedDuration reads a duration that may be negative.
func (f *Reader) SignedDuration(path ...string) time.Duration {
	return read(f, f.conf.FieldDuration, path)
}

// parseDuration also takes days, since TTLs are written in them.
func parseDuration(text string) (time.Duration, error) {
	spelled := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	factor := int64(1)
	if days, found := strings.CutSuffix(spelled, "d"); found && strings.Trim(days, "0123456789.") == "" {
		spelled = days + "h"
		factor = 24
	}
	d, err := time.ParseDuration(spelled)
	if text != "" && (err != nil || d < 0 || int64(d) > math.MaxInt64/factor) {
		return 0, fmt.Errorf("%q is not a duration; write it as 500ms, 10s, 5m, 2h or 30d", text)
	}
	return time.Duration(int64(d) * factor), nil
}

// Choice reads one of a few words, in any letter case.
func (f *Reader) Choice(field string, choices ...string) string {
	word, err := Choose(f.String(field), choices...)
	f.Check([]string{field}, err)
	return word
}

// Choose returns the choice that equals word in any letter case.
func Choose(word string, choices ...string) (string, error) {
	for _, choice := range choices {
		if strings.EqualFold(word, choice) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%q is not one of %s", word, strings.Join(choices, ", "))
}

// Text reads a plain value of any type as text, or a list of them with commas between.
func (f *Reader) Text(path ...string) string {
	tree := f.Tree(path...)
	items, isList := tree.([]any)
	if !isList {
		items = []any{tree}
	}
	texts := make([]string, len(items))
	for i, item := range items {
		switch value := item.(type) {
		case nil:
		case float64:
			texts[i] = strconv.FormatFloat(value, 'f', -1, 64)
		case []any, map[string]any, map[any]any:
			f.Check(path, errors.New("expected a plain value or a list of them"))
		default:
			texts[i] = strings.TrimSpace(fmt.Sprint(value))
		}
	}
	return strings.Join(texts, ",")
}

// Literal reads a string that people may expect to be interpolated, and that is not.
func (f *Reader) Literal(path ...string) string {
	text := f.String(path...)
	f.Check(path, CheckLiteral(text))
	return text
}

// CheckLiteral refuses text that looks like an interpolation.
func CheckLiteral(text string) error {
	if strings.Contains(text, "${!") {
		return fmt.Errorf("%q would be taken as it is typed, since nothing is interpolated here", text)
	}
	return nil
}

package config

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// Fields reads many fields of one config and keeps the first error, so that a parser checks once, at its end. A field
// that is not set reads as zero.
type Fields struct {
	Conf *service.ParsedConfig
	Err  error
}

// Failf records a problem with a field.
func (f *Fields) Failf(path []string, format string, args ...any) {
	f.Check(path, fmt.Errorf(format, args...))
}

// Check records an error, if it is one, about a field.
func (f *Fields) Check(path []string, err error) {
	if f.Err == nil && err != nil {
		f.Err = fmt.Errorf("%s: %w", strings.Join(path, "."), err)
	}
}

func read[T any](f *Fields, get func(...string) (T, error), path []string) (value T) {
	if f.Conf.Contains(path...) {
		var err error
		value, err = get(path...)
		f.Check(path, err)
	}
	return value
}

// String reads a string.
func (f *Fields) String(path ...string) string { return read(f, f.Conf.FieldString, path) }

// Strings reads a list of strings.
func (f *Fields) Strings(path ...string) []string { return read(f, f.Conf.FieldStringList, path) }

// Bool reads a boolean.
func (f *Fields) Bool(path ...string) bool { return read(f, f.Conf.FieldBool, path) }

// Interpolated reads an interpolated string.
func (f *Fields) Interpolated(path ...string) *service.InterpolatedString {
	return read(f, f.Conf.FieldInterpolatedString, path)
}

// Count reads an integer that may not be below least.
func (f *Fields) Count(least int, path ...string) int {
	n := read(f, f.Conf.FieldInt, path)
	if n < least && f.Conf.Contains(path...) {
		f.Failf(path, "must be at least %d", least)
	}
	return n
}

// Bytes reads a size, such as 1000000, 64MB or 1GiB.
func (f *Fields) Bytes(path ...string) int {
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
func (f *Fields) Duration(path ...string) time.Duration {
	d, err := parseDuration(f.String(path...))
	f.Check(path, err)
	return d
}

// parseDuration also takes days, since TTLs are written in them.
func parseDuration(text string) (time.Duration, error) {
	spelled, factor := strings.ToLower(strings.ReplaceAll(text, " ", "")), int64(1)
	if days, found := strings.CutSuffix(spelled, "d"); found && strings.Trim(days, "0123456789.") == "" {
		spelled, factor = days+"h", 24
	}
	d, err := time.ParseDuration(spelled)
	if text != "" && (err != nil || d < 0 || int64(d) > math.MaxInt64/factor) {
		return 0, fmt.Errorf("%q is not a duration; write it as 500ms, 10s, 5m, 2h or 30d", text)
	}
	return time.Duration(int64(d) * factor), nil
}

// Choice reads one of a few words, in any letter case.
func (f *Fields) Choice(path string, choices ...string) string {
	word, err := choose(f.String(path), choices)
	f.Check([]string{path}, err)
	return word
}

func choose(word string, choices []string) (string, error) {
	for _, choice := range choices {
		if strings.EqualFold(word, choice) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%q is not one of %s", word, strings.Join(choices, ", "))
}

package codec

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"
)

const (
	millisPerDay = 24 * 60 * 60 * 1000
	// Years 0000 to 9999, which is what RFC 3339 and Flink can spell.
	minDay, maxDay = -719528, 2932896
)

var (
	errNotDate      = errors.New("not a date; write the year first, as in 2020-01-02")
	errNotTime      = errors.New("not a time; write it on a 24-hour clock, as in 15:04:05.678")
	errNotZone      = errors.New("the time is followed by something other than Z, UTC or an offset such as +01:00")
	errNoSuchDate   = errors.New("no such date")
	errNoSuchTime   = errors.New("no such time of day")
	errTimeInDate   = errors.New("the date has a time of day, which would be lost")
	errYear         = errors.New("the year is outside 0000 to 9999; for an epoch number, check `unit`")
	errCompactDigit = errors.New("the digits could be a date or an epoch number; write 2020-01-02, or set `unit`")
)

// A Unit is the size of one step of a time that arrives as a number.
type Unit uint8

// The units. With NoUnit a DATE counts days, and other times count milliseconds.
const (
	NoUnit Unit = iota
	Seconds
	Millis
	Micros
	Nanos
)

// ParseUnit reads s, ms, us or ns.
func ParseUnit(name string) (Unit, error) {
	unit, known := map[string]Unit{"s": Seconds, "ms": Millis, "us": Micros, "ns": Nanos}[strings.ToLower(name)]
	if !known {
		return 0, fmt.Errorf("unknown unit %q; use s, ms, us or ns", name)
	}
	return unit, nil
}

// parseTemporal returns what the cell holds: days for a DATE, else milliseconds.
func (f *Format) parseTemporal(v Value) (int64, error) {
	text := trim(v.Data)
	millis, err := f.parseSpelled(text)
	if err != nil {
		if _, notNumber := parseNumber(text, 0); notNumber != nil {
			return 0, err
		}
		if millis, err = f.parseEpoch(text, v.Form == Literal); err != nil {
			return 0, err
		}
	}
	if err := f.checkMillis(millis); err != nil {
		return 0, err
	}
	switch f.Kind {
	case Date:
		if millis%millisPerDay != 0 {
			return 0, errTimeInDate
		}
		return millis / millisPerDay, nil
	case Time:
		return millis - millis%int64(powersOfTen[maxTimeDigits-f.Precision].lo), nil
	default: // Flink keeps a timestamp's milliseconds whatever its declared precision
		return millis, nil
	}
}

func (t Type) checkMillis(millis int64) error {
	switch {
	case t.Kind == Time && (millis < 0 || millis >= millisPerDay):
		return errNoSuchTime
	case millis < minDay*millisPerDay || millis >= (maxDay+1)*millisPerDay:
		return errYear
	}
	return nil
}

func (f *Format) parseEpoch(text []byte, jsonNumber bool) (int64, error) {
	if f.Unit == NoUnit && (f.Kind == Date && !jsonNumber || f.Kind != Time && looksLikeCompactDate(text)) {
		return 0, errCompactDigit
	}
	if f.Unit == NoUnit && f.Kind == Date {
		days, err := parseInteger(text, 4)
		if errors.Is(err, errOverflow) {
			err = errYear
		}
		return days * millisPerDay, err
	}
	n, err := parseNumber(text, [...]int{Seconds: 3, Micros: -3, Nanos: -6}[f.Unit])
	if err != nil {
		return 0, errYear
	}
	if n.negative && n.inexact { // an instant belongs to the millisecond that starts before it
		n.magnitude = n.magnitude.add(uint128{lo: 1})
	}
	millis, err := n.signed(8)
	if err != nil {
		return 0, errYear
	}
	return millis, nil
}

// looksLikeCompactDate spots 20200102 and 20200102030405, which as epoch milliseconds fall in 1970 and 2610.
func looksLikeCompactDate(text []byte) bool {
	const layout = "20060102150405"
	if len(text) != 8 && len(text) != len(layout) {
		return false
	}
	date, err := time.Parse(layout[:len(text)], string(text))
	return err == nil && date.Year() >= 1900 && date.Year() < 2100
}

func (f *Format) parseSpelled(text []byte) (int64, error) {
	s := timeScanner{rest: text}
	if f.Kind == Time {
		millis, err := s.clock()
		if err == nil && len(s.rest) > 0 {
			err = errNotTime
		}
		return millis, err
	}
	days, err := s.date()
	if err != nil || len(s.rest) == 0 {
		return days * millisPerDay, err
	}
	if !s.skip(" Tt:") { // GoldenGate joins date and time with a colon
		return 0, errNotDate
	}
	clock, err := s.clock()
	if err != nil {
		return 0, err
	}
	offset, err := s.zone()
	if f.Kind == Date { // midnight in any zone names that day
		offset = 0
	}
	return days*millisPerDay + clock - offset, err
}

// A timeScanner reads dates and times. The time package needs one layout for each spelling and is several times slower.
type timeScanner struct {
	rest   []byte
	failed bool
}

func (s *timeScanner) skip(anyOf string) bool {
	for i := 0; i < len(anyOf) && len(s.rest) > 0; i++ {
		if s.rest[0] == anyOf[i] {
			s.rest = s.rest[1:]
			return true
		}
	}
	return false
}

func (s *timeScanner) expect(anyOf string) {
	s.failed = !s.skip(anyOf) || s.failed
}

func (s *timeScanner) digits(least, most int) int64 {
	var n int64
	i := 0
	for ; i < most && i < len(s.rest) && s.rest[i]-'0' <= 9; i++ {
		n = n*10 + int64(s.rest[i]-'0')
	}
	s.rest, s.failed = s.rest[i:], s.failed || i < least
	return n
}

func (s *timeScanner) date() (days int64, err error) {
	year := s.digits(4, 4)
	s.expect("-/")
	month := s.digits(1, 2)
	s.expect("-/")
	day := s.digits(1, 2)
	if s.failed {
		return 0, errNotDate
	}
	date := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	if month < 1 || month > 12 || day < 1 || day > 28 && date.Day() != int(day) {
		return 0, errNoSuchDate
	}
	return date.UnixMilli() / millisPerDay, nil
}

func (s *timeScanner) clock() (millis int64, err error) {
	hour := s.digits(1, 2)
	s.expect(":")
	minute := s.digits(2, 2)
	var second int64
	if s.skip(":") {
		second = s.digits(2, 2)
		if s.skip(".,") {
			before := len(s.rest)
			millis = s.digits(1, maxTimeDigits)
			millis *= int64(powersOfTen[maxTimeDigits-(before-len(s.rest))].lo)
			_, s.rest = cutDigits(s.rest)
		}
	}
	switch {
	case s.failed:
		return 0, errNotTime
	case hour > 23 || minute > 59 || second > 59:
		return 0, errNoSuchTime
	}
	return ((hour*60+minute)*60+second)*1000 + millis, nil
}

// zone reads all that is left. A time with no zone counts as UTC, as in Flink.
func (s *timeScanner) zone() (offsetMillis int64, err error) {
	s.skip(" ")
	if len(s.rest) == 0 {
		return 0, nil
	}
	if name := s.rest[:min(3, len(s.rest))]; bytes.EqualFold(name, []byte("UTC")) || bytes.EqualFold(name, []byte("GMT")) {
		s.rest = s.rest[3:]
	}
	west := len(s.rest) > 0 && s.rest[0] == '-'
	if !s.skip("Zz") && s.skip("+-") {
		hours := s.digits(1, 2)
		s.skip(":")
		minutes := s.digits(0, 2)
		s.failed = s.failed || hours > 18 || minutes > 59
		offsetMillis = (hours*60 + minutes) * 60_000
	}
	// Java's ZonedDateTime adds the region, as in +01:00[Europe/Paris].
	region := len(s.rest) > 0 && s.rest[0] == '[' && s.rest[len(s.rest)-1] == ']' && offsetMillis != 0
	if s.failed || len(s.rest) > 0 && !region && string(s.rest) != "[UTC]" {
		return 0, errNotZone
	}
	if west {
		return -offsetMillis, nil
	}
	return offsetMillis, nil
}

// appendTemporalText spells a stored value. A timestamp is RFC 3339, or else as SQL prints it.
func (t Type) appendTemporalText(dst []byte, stored int64, rfc3339 bool) ([]byte, error) {
	millis := stored
	if t.Kind == Date {
		millis *= millisPerDay
	}
	if err := t.checkMillis(millis); err != nil {
		return dst, err
	}
	instant := time.UnixMilli(millis).UTC()
	if t.Kind != Time {
		year, month, day := instant.Date()
		dst = append(appendPadded(dst, uint64(year), 4), '-')
		dst = append(appendPadded(dst, uint64(month), 2), '-')
		dst = appendPadded(dst, uint64(day), 2)
	}
	switch {
	case t.Kind == Date:
		return dst, nil
	case t.Kind != Time && rfc3339:
		dst = append(dst, 'T')
	case t.Kind != Time:
		dst = append(dst, ' ')
	}
	hour, minute, second := instant.Clock()
	dst = append(appendPadded(dst, uint64(hour), 2), ':')
	dst = append(appendPadded(dst, uint64(minute), 2), ':')
	dst = appendPadded(dst, uint64(second), 2)
	if fraction := instant.Nanosecond() / 1e6; t.Precision > 0 || fraction != 0 {
		dst = appendPadded(append(dst, '.'), uint64(fraction), maxTimeDigits)
	}
	if t.Kind != Time && rfc3339 {
		dst = append(dst, 'Z')
	}
	return dst, nil
}

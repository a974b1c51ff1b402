package hbase

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// An Exception is a failure that a server reported.
type Exception struct {
	Class string // without its package
	Text  string // one line
}

const maxExceptionText = 600

var familyInDescriptor = regexp.MustCompile(`NAME => '([^']*)'`)

func newException(class, trace string) *Exception {
	text, _, _ := strings.Cut(trace, "\n")
	e := &Exception{Class: class[strings.LastIndexAny(class, ".$")+1:], Text: strings.TrimPrefix(strings.TrimPrefix(text, class), ": ")}
	if e.Class == "NoSuchColumnFamilyException" { // its text ends with the table's whole descriptor
		var families []string
		for _, match := range familyInDescriptor.FindAllStringSubmatch(e.Text, -1) {
			families = append(families, match[1])
		}
		if head, _, cut := strings.Cut(e.Text, " in region "); cut && families != nil {
			e.Text = head + "; the table has " + strings.Join(families, ", ")
		}
	}
	e.Class, e.Text = printable(e.Class), printable(e.Text)
	return e
}

// printable keeps a peer's text short and on one line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text[:min(len(text), maxExceptionText)])
}

func (e *Exception) Error() string { return e.Class + ": " + e.Text }

// A SetupError is a fault that lasts until an operator fixes it, such as a missing table.
type SetupError struct{ Text string }

func (e *SetupError) Error() string { return e.Text }

func setupErrorf(format string, args ...any) error {
	return &SetupError{fmt.Sprintf(format, args...)}
}

// A remedy is what to do about a failure.
type remedy int

const (
	relocate remedy = iota // find the region again, and back off; also for whatever is not listed
	resend                 // send what is left at once
	backOff                // the server is right but busy
	divide                 // send fewer rows a call
	await                  // only an operator can fix it, so say so and keep trying
	reject                 // a row that was sent is at fault
)

// remedies lists HBase's exceptions. Only whole calls carry a do-not-retry flag, and it does not say whose fault a
// failure is, so the class decides.
var remedies = map[string]remedy{
	"MultiActionResultTooLarge": resend,
	"RetryImmediatelyException": resend,

	"RegionTooBusyException":   backOff,
	"CallQueueTooBigException": backOff,
	"CallDroppedException":     backOff,
	"RpcThrottlingException":   backOff,
	"ThrottlingException":      backOff,
	"PleaseHoldException":      backOff,

	// The scanner is gone or out of step. A new one starts after the last whole row.
	"UnknownScannerException":        backOff,
	"ScannerResetException":          backOff,
	"OutOfOrderScannerNextException": backOff,
	"LeaseException":                 backOff,

	"RequestTooBigException": divide,

	"DoNotRetryIOException":           await,
	"NoSuchColumnFamilyException":     await,
	"AccessDeniedException":           await,
	"TableNotFoundException":          await,
	"TableNotEnabledException":        await,
	"NamespaceNotFoundException":      await,
	"SpaceLimitingException":          await,
	"QuotaExceededException":          await,
	"UnknownProtocolException":        await,
	"UnknownServiceException":         await,
	"FatalConnectionException":        await,
	"BadAuthException":                await,
	"WrongVersionException":           await,
	"UnsupportedCellCodecException":   await,
	"EmptyServiceNameException":       await,
	"UnsupportedCompressionException": await,

	"FailedSanityCheckException": reject,
	"ConstraintException":        reject,
	"RowTooBigException":         reject,
}

// remediesByText overrides remedies where one class has several meanings.
var remediesByText = []struct {
	class, text string
	remedy      remedy
}{
	{"FailedSanityCheckException", "out of range", relocate},
	{"DoNotRetryIOException", "out of range", relocate},
	{"DoNotRetryIOException", "exceeds limit", reject},
	{"DoNotRetryIOException", "Rejecting large batch", divide},
}

func remedyFor(err error) remedy {
	if _, setup := errors.AsType[*SetupError](err); setup {
		return await
	}
	e, reported := errors.AsType[*Exception](err)
	if !reported {
		return relocate
	}
	for _, special := range remediesByText {
		if e.Class == special.class && strings.Contains(e.Text, special.text) {
			return special.remedy
		}
	}
	return remedies[e.Class]
}

func isException(err error, class string) bool {
	e, reported := errors.AsType[*Exception](err)
	return reported && e.Class == class
}

// causeOf names a failure's kind in a word, for metrics and for spacing out log lines.
func causeOf(err error) string {
	if e, reported := errors.AsType[*Exception](err); reported {
		return e.Class
	}
	switch {
	case remedyFor(err) == await:
		return "setup"
	case errors.Is(err, errTimeout):
		return "timeout"
	case errors.Is(err, errMalformed):
		return "malformed_reply"
	case errors.Is(err, errUnassigned):
		return "region_unassigned"
	default:
		return "connection"
	}
}

package plan

import (
	"bytes"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// A Kind is a kind of component, named as Benthos names it.
type Kind string

// The kinds that have traits.
const (
	Input     Kind = "input"
	Buffer    Kind = "buffer"
	Processor Kind = "processor"
	Output    Kind = "output"
	Cache     Kind = "cache"
)

// A Trait is one thing that a component does, or a set of them. A component with none passes each message on as it is.
type Trait uint64

// What any step can do to the messages that pass it.
const (
	Reorders      Trait = 1 << iota // passes messages on in another order
	Splits                          // makes several batches of one
	Joins                           // makes one batch of several
	WaitsToFill                     // holds a batch until it is full, however long that takes
	Multiplies                      // makes several messages of one
	Merges                          // makes a message that stands for others
	Moves                           // may copy a value to another field, or to metadata
	Drops                           // may remove a message
	DropsBatches                    // may remove a whole batch for the sake of one message
	SeesBatches                     // gives a result that depends on where a batch ends
	AcksEarly                       // acknowledges a message that the output has not
	KeepsState                      // treats a message differently once it has seen it
	Varies                          // reads outside data, so that a failure may pass by itself
	Unsteady                        // may give a replayed message another form, or another route
	HasEffects                      // changes something outside each time that it sees a message
	Flags                           // may flag a message with an error
	HandlesErrors                   // clears or tests the flag
	ForgetsErrors                   // clears the flag of a message that arrives, without handling it
	ReadsMetadata                   // reads metadata that an input adds to every message
	ReadsKey                        // of that metadata, reads only Kafka's key and tombstone mark

	// What an input does.

	GivesPositions   // is one of ours, and can be halted at a message
	Gated            // has at most one batch of a partition out
	Replays          // delivers again, after a crash, what was not acknowledged
	Unordered        // has no order to keep
	AnswersRequests  // tells its client of a nack, and does not retry it
	RestoresMetadata // can give a dead letter the metadata that it skipped
	RunsInTurn       // starts each child when the one before has ended
	Restarts         // starts its child again when that ends

	// What a processor with children does.

	RunsAll     // gives every message to its children
	TestsFirst  // runs its checks only before its children
	SkipsFailed // gives a flagged message to no further child
	Rejoins     // makes one batch of what its children give
	Isolates    // gives its children one message at a time
	KeepsCount  // needs its children to give one message for each, in order
	Remembers   // keeps its children's results without their flags
	Repeats     // runs its children again on a flagged message, up to a limit

	// What an output does.

	Chooses        // picks a child by the message's values
	Copied         // builds each child more than once
	FansOut        // gives one message to several children
	Chains         // gives a batch to each child once the one before has it, and so in the order in which batches finish
	Resends        // sends a nacked batch to its child again
	NacksEarly     // nacks a batch that a child is still writing
	FallsBack      // gives what a child nacks to the next child
	AbsorbsErrors  // acknowledges whatever its child nacks
	AbsorbsSome    // acknowledges some of what its child nacks
	RejectsFlags   // nacks a flagged message
	Rejects        // nacks other messages on purpose
	RejectsBatches // nacks a whole batch, unsent, for the sake of one message
	Idempotent     // is left the same by a message that comes twice
	LeadsOn        // passes messages to a pipeline that the plan cannot see

	// Halts marks our outputs and processors, which deal with a bad message themselves.
	Halts
	// Lasts marks a cache that outlives the process.
	Lasts
)

// worst is what a component without traits is taken to do.
var worst = map[Kind]Trait{
	Input:     Replays | ReadsMetadata,
	Buffer:    worstStep | AcksEarly | Joins,
	Processor: worstStep,
	Output:    SeesBatches | ReadsMetadata,
	Cache:     Lasts,
}

const (
	worstStep = Reorders | Splits | Multiplies | Merges | Moves | Drops | SeesBatches | KeepsState | Varies |
		Unsteady | HasEffects | Flags | ReadsMetadata
	// worstWrapper is added for an unknown input or output that has children.
	worstWrapper = worstStep | AcksEarly | Joins | FansOut | Resends | NacksEarly | AbsorbsSome
)

// Any reports whether the set has one of the traits.
func (t Trait) Any(of Trait) bool { return t&of != 0 }

// If returns the traits if the condition holds, and else none.
func (t Trait) If(condition bool) Trait {
	if condition {
		return t
	}
	return 0
}

// Traits is all that the plan knows of one component.
type Traits struct {
	Does Trait
	// Reads and Writes are the HBase cells that a lookup reads and that an output writes.
	Reads, Writes *Cells
	Totals        *Totals // nil for an output without aggregates
	Target        Field   // where a lookup puts its row

	// These are promises that the user made for what the plan cannot tell.
	TrustOrder, StaleReads bool

	idleTimeout time.Duration // after which an input wrapper ends, if its child gives nothing
	caches      []string      // the labels of the caches that hold its state
	refusal     string        // how the error of a deliberate nack starts
}

// Totals describes an output that has aggregates.
type Totals struct {
	Keyed, OwnSequence, TrustSteps bool
	// RowFrom is the fields that choose a message's table and row.
	RowFrom []Field
}

// A Field is a path from the top of a message. The empty one is the whole message.
type Field []string

// meets reports whether one of the fields lies within the other.
func (f Field) meets(other Field) bool {
	shared := min(len(f), len(other))
	return slices.Equal(f[:shared], other[:shared])
}

// Cells is a part of one or more HBase tables.
type Cells struct {
	// Cluster has the fields that name the cluster, as far as they are set.
	Cluster  map[string]string
	Tables   []string
	Columns  []Column
	WholeRow bool // a delete removes the columns that are not listed too
}

// A Column is one qualifier, or all of a family's.
type Column struct {
	Family, Qualifier []byte
	WholeFamily       bool
	Counted           bool // it is an aggregate or a position cell
}

func (c Column) String() string { return string(c.Family) + ":" + string(c.Qualifier) }

func (c Column) meets(other Column) bool {
	return bytes.Equal(c.Family, other.Family) &&
		(c.WholeFamily || other.WholeFamily || bytes.Equal(c.Qualifier, other.Qualifier))
}

// An overlap is a column that two components share.
type overlap struct {
	table  string
	column Column // Counted if it is so for either
}

// overlapWith prefers a counted column. Two clusters differ only if one field names them differently.
func (c *Cells) overlapWith(other *Cells) (found overlap, overlaps bool) {
	for field, address := range c.Cluster {
		if otherAddress, set := other.Cluster[field]; set && otherAddress != address {
			return found, false
		}
	}
	table := slices.IndexFunc(c.Tables, func(name string) bool { return slices.Contains(other.Tables, name) })
	if table < 0 {
		return found, false
	}
	for _, ours := range c.Columns {
		for _, theirs := range other.Columns {
			if !ours.meets(theirs) && !c.WholeRow && !other.WholeRow {
				continue
			}
			ours.Counted = ours.Counted || theirs.Counted
			if !overlaps || ours.Counted {
				found = overlap{c.Tables[table], ours}
				overlaps = true
			}
		}
	}
	return found, overlaps
}

type componentName struct {
	kind Kind
	name string
}

type declaration struct {
	spec     *service.ConfigSpec
	describe func(*service.ParsedConfig) (Traits, error)
}

// declared holds the traits of our components. It is written only while packages are initialised.
var declared = map[componentName]declaration{}

// Declare gives the traits of one of our components. Call it from init, beside the component's registration. describe
// must read no file and start nothing. The plan adds the traits of any Bloblang in the component's fields.
func Declare(kind Kind, name string, spec *service.ConfigSpec, describe func(*service.ParsedConfig) (Traits, error)) {
	declared[componentName{kind, name}] = declaration{spec, describe}
}

// Always is a describe function for a component whose traits do not depend on its fields.
func Always(does Trait) func(*service.ParsedConfig) (Traits, error) {
	return func(*service.ParsedConfig) (Traits, error) { return Traits{Does: does}, nil }
}

// Lookup returns the traits that one of Benthos's components has with no field set. known is true for ours too.
func Lookup(kind Kind, name string) (does Trait, known bool) {
	if rule, listed := benthosTraits[kind][name]; listed {
		return rule(node{}).Does, true
	}
	_, ours := declared[componentName{kind, name}]
	return 0, ours
}

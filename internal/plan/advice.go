package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"gopkg.in/yaml.v3"
)

// Advice is what one of our components may take for granted about the pipeline around it. The zero Advice is for a
// pipeline that the plan has not seen: it skips nothing, and never nacks or replays on purpose.
type Advice struct {
	Planned bool
	InputAdvice
	ErrorAdvice
	OutputAdvice
	Speedups
}

// InputAdvice is for an input, and for the gather buffer.
type InputAdvice struct {
	// ReplayNacks says that a nacked message may go through the pipeline again.
	ReplayNacks bool
	// ReplayHalts says that a bad message may too: no step or other output would act on it twice.
	ReplayHalts bool
	// Varies says that a step reads outside data, so that a bad message may be good the next time.
	Varies bool
	// ExactNacks says that a nack which marks some messages of a batch comes after all the others were delivered.
	ExactNacks bool
	// Refusals are texts of which one is in the error of each nack that an output gives on purpose.
	Refusals []string
	// Merges says that a message may stand for any other that is unacknowledged.
	Merges bool
	// Untracked says that a step acknowledges early on the way to every output, so that a position would mean nothing.
	Untracked bool
	// Followed says that another input starts when this one ends.
	Followed bool
	// IdleTimeout, if set, is how long a gated input may give nothing before a wrapper ends it.
	IdleTimeout time.Duration
}

// ErrorAdvice is for a component that flags messages.
type ErrorAdvice struct {
	OnError OnError
	// MustPass says that the component may not remove a message, as inside `branch`.
	MustPass bool
	// Guarded says that no output would write a flagged message as if it were good.
	Guarded bool
}

// OutputAdvice is for an output.
type OutputAdvice struct {
	// Handled says that a handler is certain to get a nacked message.
	Handled bool
	// NacksReachInput says that no wrapper resends or absorbs a nack.
	NacksReachInput bool
	// Requests says that every message without a position is a request, whose client learns of a nack.
	Requests bool
	// NoPositions says that no message has a position.
	NoPositions bool
	// TakesFlagged says that the user sends flagged messages to this output on purpose.
	TakesFlagged bool
	// WholeRecords says that a partition's messages arrive in order, and all of one record's in one batch.
	WholeRecords bool
	// Multiplies says that a record may give several messages.
	Multiplies bool
}

// Speedups is work that nothing in the pipeline could notice, and that may be skipped. None changes a result.
type Speedups struct {
	// NoMetadata says that nothing reads the metadata that the input would add to every message. With KeepKey, a
	// Kafka record's key and whether it is a tombstone are the exception.
	NoMetadata, KeepKey bool
	// Rebatch says that nothing cares where a batch ends, so that an input may join its messages.
	Rebatch bool
	// NoTickets says that a partition has one batch on its way to the output at a time, so any order will do.
	NoTickets bool
	// NoNacks says that no output nacks, so that an input need keep no copy of its messages.
	NoNacks bool
	// HoldsJoinedRows says that hbase_lookup adds to each message that an output then holds.
	HoldsJoinedRows bool
}

// routes are all those that pass one component.
type routes []route

func (rs routes) all(holds func(route) bool) bool {
	return !rs.some(func(r route) bool { return !holds(r) })
}

func (rs routes) some(holds func(route) bool) bool { return slices.ContainsFunc(rs, holds) }

func (rs routes) have(traits Trait) bool {
	return rs.some(func(r route) bool { return r.has(traits) })
}

func (rs routes) through(c *component) routes {
	return slices.DeleteFunc(slices.Clone(rs), func(r route) bool { return !slices.Contains(r, c) })
}

// advise gives one advice for components that have equal settings, since they cannot tell which of them they are.
func (p *pipeline) advise(twins []*component) Advice {
	var passing routes
	advice := Advice{Planned: true, ErrorAdvice: ErrorAdvice{OnError: Flag, Guarded: true}}
	for _, c := range twins {
		own := slices.Concat(p.routes, p.letterRoutes).through(c)
		passing = append(passing, own...)
		advice.Followed = advice.Followed || c.inside(RunsInTurn) != nil
		if len(own) > 0 && (c.kind == Input || c.kind == Buffer) {
			advice.Untracked = advice.Untracked || own.all(func(r route) bool { return r.has(AcksEarly) })
		}
		advice.MustPass = advice.MustPass || c.inside(KeepsCount) != nil
		for _, r := range own {
			if !r.isFallback() || slices.Contains(r.after(r.find(FallsBack)), c) {
				advice.OnError = min(advice.OnError, r.onError(c))
				advice.Guarded = advice.Guarded && r.stopsFlagged(c)
			}
		}
	}
	advice.Requests = passing.all(func(r route) bool {
		return r.input().does(GivesPositions) && !r.has(AcksEarly) || r.input().does(AnswersRequests) && !r.has(AcksEarly)
	})
	switch twins[0].kind {
	case Input, Buffer:
		adviseInput(&advice, passing)
	case Output:
		p.adviseOutput(&advice, twins, passing)
	}
	return advice
}

func adviseInput(advice *Advice, passing routes) {
	advice.ReplayNacks = passing.all(route.canReplay)
	advice.ReplayHalts = advice.ReplayNacks && passing.all(func(r route) bool {
		return !r.has(HasEffects) && (r.output().does(Idempotent) || !r.has(FansOut|NacksEarly))
	})
	advice.Varies = passing.have(Varies)
	advice.ExactNacks = !passing.have(NacksEarly | Joins | Merges)
	advice.Merges = passing.have(Merges)
	for _, r := range passing {
		for _, step := range r {
			if step.idleTimeout > 0 && r.input().does(Gated) {
				advice.IdleTimeout = step.idleTimeout
			}
			if step.does(Rejects) && handlerOf(step) == nil {
				advice.Refusals = append(advice.Refusals, step.refusal)
			}
		}
	}

	advice.NoMetadata = passing.all(func(r route) bool { return !r.has(ReadsMetadata) && !r.lettersNeedMetadata() })
	advice.KeepKey = passing.have(ReadsKey)
	advice.Rebatch = !passing.have(SeesBatches)
	advice.NoNacks = passing.all(func(r route) bool {
		return (r.output().does(Halts) || r.output().name == "drop") && !r.has(AcksEarly|Rejects|RejectsFlags)
	})
	advice.HoldsJoinedRows = passing.some(func(r route) bool {
		return r.output().does(Halts) && slices.ContainsFunc(r, func(c *component) bool { return c.Reads != nil })
	})
}

// canReplay reports whether a message may pass the route a second time, after those that followed it.
func (r route) canReplay() bool {
	keepsOrder := r.input().does(Gated|Unordered) || r.output().Writes == nil
	return keepsOrder && !r.has(KeepsState)
}

func (r route) lettersNeedMetadata() bool {
	letters := r.output().deadLetter
	return letters != nil && !r.input().does(RestoresMetadata) && routes(waysIn(letters)).have(ReadsMetadata|ReadsKey)
}

func (p *pipeline) adviseOutput(advice *Advice, twins []*component, passing routes) {
	advice.Handled = !slices.ContainsFunc(twins, func(c *component) bool { return handlerOf(c) == nil })
	advice.NacksReachInput = !passing.have(Resends | AbsorbsErrors | AbsorbsSome | FallsBack)
	advice.NoPositions = !passing.some(func(r route) bool { return r.isTracked() || r.has(LeadsOn) })
	advice.TakesFlagged = passing.all(func(r route) bool { return r.isFallback() || r.routesByError() })
	advice.WholeRecords = passing.all(func(r route) bool {
		ordered := r.isGatedWhole() || !p.threaded && r.shufflingStep() == nil
		return ordered && r.partingStep() == nil && !r.has(Reorders|Merges|LeadsOn) && r.input().does(Gated)
	})
	advice.Multiplies = passing.have(Multiplies)
	advice.NoTickets = passing.all(route.isGatedWhole)
}

// A settingsKey stands for a component's parsed fields. The engine tells a component nothing else of where it is.
type settingsKey [sha256.Size]byte

func keyOf(conf *service.ParsedConfig) settingsKey {
	tree, _ := conf.FieldAny()
	return sha256.Sum256(fmt.Appendf(nil, "%q", asText(tree)))
}

// asText makes every scalar a string, since a template's numbers have other types than a file's.
func asText(tree any) any {
	switch value := tree.(type) {
	case *yaml.Node:
		var decoded any
		_ = value.Decode(&decoded) // What does not decode has failed the linter.
		return asText(decoded)
	case map[string]any:
		members := map[string]any{}
		for name, member := range value {
			members[name] = asText(member)
		}
		delete(members, "scanner") // Building one fills its defaults into the spec's own, and so would change the key.
		return members
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = asText(item)
		}
		return items
	}
	return fmt.Sprint(tree)
}

type adviceKey struct{}

// Publish gives the components that are built from now on their advice. With nil, they get none.
func Publish(res *service.Resources, p *Plan) { res.SetGeneric(adviceKey{}, p) }

// For returns the advice for the component that has these fields.
func For(conf *service.ParsedConfig) Advice {
	published, _ := conf.Resources().GetGeneric(adviceKey{})
	p, _ := published.(*Plan)
	if p == nil {
		return Advice{}
	}
	advice, seen := p.advice[keyOf(conf)]
	if !seen { // it was added through the API of `dynamic`
		conf.Resources().Logger().Warn("This component is not in the plan, so nothing has checked the steps around it")
	}
	return advice
}

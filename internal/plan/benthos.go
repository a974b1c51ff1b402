package plan

import (
	"slices"
	"strings"
	"time"
)

// A rule gives the traits of one of Benthos's components from its fields. The traits of its batch policy and of any
// Bloblang in it are found in the same way for every component, and are not listed here.
type rule func(settings node) Traits

func fixed(does Trait) rule { return func(node) Traits { return Traits{Does: does} } }

// external is an output that sends to something outside, and may use metadata or whole batches for it.
const external = SeesBatches | ReadsMetadata

// benthosTraits is checked against the source of Benthos v4.60.0.
var benthosTraits = map[Kind]map[string]rule{
	Input: {
		"batched":       fixed(0),
		"broker":        brokerInputTraits,
		"csv":           fixed(Replays),
		"dynamic":       fixed(LeadsOn),
		"file":          fixed(Replays),
		"generate":      fixed(0),
		"http_client":   fixed(0),
		"http_server":   fixed(AnswersRequests | Unordered),
		"inproc":        fixed(LeadsOn),
		"read_until":    readUntilTraits,
		"resource":      fixed(0),
		"sequence":      sequenceTraits,
		"socket":        fixed(0),
		"socket_server": fixed(0),
		"stdin":         fixed(0),
		"subprocess":    fixed(0),
		"websocket":     fixed(0),
	},
	Buffer: {
		"none":          fixed(0),
		"memory":        fixed(AcksEarly | Joins),
		"system_window": fixed(AcksEarly | Joins | Reorders | Splits | Unsteady | ReadsMetadata),
	},
	Processor: {
		"archive":        fixed(Merges | SeesBatches | ReadsMetadata | Flags),
		"benchmark":      fixed(0),
		"bloblang":       fixed(Flags | Moves),
		"bounds_check":   fixed(Drops | DropsBatches | SeesBatches),
		"branch":         fixed(Flags | Moves | Rejoins | KeepsCount),
		"cache":          cacheProcessorTraits,
		"cached":         fixed(Flags | Varies | Unsteady | Multiplies | Rejoins | Isolates | Remembers),
		"catch":          fixed(HandlesErrors | Rejoins | Isolates),
		"command":        fixed(Flags | Varies | Unsteady | HasEffects),
		"compress":       fixed(Flags),
		"crash":          fixed(0),
		"decompress":     fixed(Flags),
		"dedupe":         dedupeTraits,
		"for_each":       fixed(RunsAll | Rejoins | Isolates),
		"grok":           fixed(Flags | Moves),
		"group_by":       fixed(Reorders | Splits | SeesBatches),
		"group_by_value": fixed(Reorders | Splits | SeesBatches),
		"http":           httpProcessorTraits,
		"insert_part":    fixed(Multiplies | Merges | SeesBatches),
		"jmespath":       fixed(Flags | Moves),
		"jq":             fixed(Flags | Moves | Drops | ReadsMetadata),
		"json_schema":    fixed(Flags),
		"log":            fixed(0),
		"mapping":        fixed(Flags | Moves),
		"metric":         fixed(0),
		"mutation":       fixed(Flags | Moves),
		"noop":           fixed(0),
		"parallel":       fixed(RunsAll | Rejoins | Isolates),
		"parse_log":      fixed(Flags | Moves),
		"processors":     fixed(RunsAll),
		"rate_limit":     fixed(SeesBatches),
		"resource":       fixed(RunsAll),
		"retry":          retryProcessorTraits,
		"select_parts":   fixed(Reorders | Merges | Drops | SeesBatches),
		"sleep":          fixed(SeesBatches),
		"split":          fixed(Splits | SeesBatches),
		"subprocess":     fixed(Flags | Varies | Unsteady | HasEffects | KeepsState),
		"switch":         fixed(Flags | Rejoins | TestsFirst),
		"sync_response":  fixed(SeesBatches | ReadsMetadata),
		"try":            fixed(SkipsFailed | Rejoins | Isolates),
		"unarchive":      fixed(Flags | Moves | Multiplies),
		"while":          fixed(SeesBatches),
		"workflow":       fixed(Flags | Moves | Rejoins | KeepsCount),
	},
	Output: {
		"broker":         brokerOutputTraits,
		"cache":          fixed(Idempotent),
		"drop":           fixed(Idempotent),
		"drop_on":        dropOnTraits,
		"dynamic":        fixed(external | FansOut | Resends | LeadsOn),
		"fallback":       fixed(FallsBack),
		"file":           fixed(0),
		"http_client":    fixed(external),
		"http_server":    fixed(external),
		"inproc":         fixed(external | KeepsState | NacksEarly | LeadsOn),
		"reject":         rejectTraits,
		"reject_errored": fixed(RejectsFlags),
		"resource":       fixed(0),
		"retry":          fixed(Resends),
		"socket":         fixed(0),
		"stdout":         fixed(0),
		"subprocess":     fixed(0),
		"switch":         switchOutputTraits,
		"sync_response":  fixed(external),
		"websocket":      fixed(0),
	},
	Cache: {
		"file":       fixed(Lasts),
		"lru":        fixed(0),
		"memory":     fixed(0),
		"multilevel": func(settings node) Traits { return Traits{caches: settings.texts()} },
		"noop":       fixed(0),
		"ttlru":      fixed(0),
	},
}

// read_until tests only the first message of a batch.
func readUntilTraits(settings node) Traits {
	restarts := settings.get("restart_input").isTrue()
	t := Traits{Does: SeesBatches | (Restarts | RunsInTurn).If(restarts)}
	if !restarts {
		t.idleTimeout, _ = time.ParseDuration(settings.get("idle_timeout").text()) // The engine reports a wrong one.
	}
	return t
}

func brokerInputTraits(settings node) Traits {
	return Traits{Does: Copied.If(settings.get("copies").number(1) > 1)}
}

func sequenceTraits(settings node) Traits {
	join := settings.get("sharded_join").get("type").text()
	joins := join != "" && join != "none"
	return Traits{Does: RunsInTurn | (AcksEarly | Reorders | Merges | Unsteady).If(joins)}
}

func dedupeTraits(settings node) Traits {
	return Traits{Does: KeepsState | Drops, caches: []string{settings.get("cache").text()}}
}

func cacheProcessorTraits(settings node) Traits {
	switch settings.get("operator").text() {
	case "add": // it fails for a key that it has seen, which is how it is used to drop duplicates
		return Traits{Does: Flags | KeepsState, caches: []string{settings.get("resource").text()}}
	case "get", "exists":
		return Traits{Does: Flags | Varies | Unsteady}
	}
	return Traits{Does: Flags | Varies}
}

func httpProcessorTraits(settings node) Traits {
	const always = Flags | Varies | Unsteady | HasEffects | Multiplies | ReadsMetadata
	return Traits{Does: always | (Merges | SeesBatches).If(settings.get("batch_as_multipart").isTrue())}
}

func retryProcessorTraits(settings node) Traits {
	elapsed, err := time.ParseDuration(settings.get("backoff").get("max_elapsed_time").text())
	endless := err == nil && elapsed == 0 && settings.get("max_retries").number(0) == 0
	return Traits{Does: Rejoins | Isolates | ForgetsErrors | HandlesErrors.If(endless) | Repeats.If(!endless)}
}

func brokerOutputTraits(settings node) Traits {
	does := Copied.If(settings.get("copies").number(1) > 1)
	switch settings.get("pattern").text() {
	case "round_robin", "greedy":
	case "fan_out_fail_fast":
		does |= FansOut | NacksEarly
	case "fan_out_sequential_fail_fast":
		does |= FansOut | NacksEarly | Chains
	case "fan_out_sequential":
		does |= FansOut | Resends | Chains
	default:
		does |= FansOut | Resends
	}
	return Traits{Does: does}
}

func switchOutputTraits(settings node) Traits {
	continues := slices.ContainsFunc(settings.get("cases").items(), func(c node) bool { return c.get("continue").isTrue() })
	return Traits{
		Does: Chooses | Drops | FansOut.If(continues) | Resends.If(settings.get("retry_until_success").isTrue()) |
			(Rejects | RejectsBatches | SeesBatches).If(settings.get("strict_mode").isTrue()),
		refusal: "no switch output conditions were met",
	}
}

func dropOnTraits(settings node) Traits {
	return Traits{Does: AbsorbsErrors.If(settings.get("error").isTrue()) |
		AbsorbsSome.If(len(settings.get("error_patterns").items()) > 0) |
		(AcksEarly | NacksEarly).If(settings.get("back_pressure").text() != "")}
}

func rejectTraits(settings node) Traits {
	fixedPart, _, _ := strings.Cut(settings.text(), interpolationStart)
	return Traits{Does: Rejects | Idempotent, refusal: fixedPart}
}

// batchPolicyTraits covers the policy of `batched`, and the `batching` of any other component.
func batchPolicyTraits(name string, settings node) Trait {
	policy := settings.get("batching")
	if name == "batched" {
		policy = settings.get("policy")
	}
	checks := policy.get("check").text() != ""
	fills := checks || policy.get("count").number(0) > 1 || policy.get("byte_size").number(0) > 0
	timed := policy.get("period").text() != ""
	return Joins.If(fills || timed) | WaitsToFill.If(fills && !timed) | SeesBatches.If(checks)
}

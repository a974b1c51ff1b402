package plan

// A Finding is the advice for one of our components.
type Finding struct {
	Advice
	Kind       Kind
	Name, Path string

	deadLetter bool
}

// Explain says what the advice means for the component, a sentence each.
func (f Finding) Explain() []string {
	var sentences []string
	say := func(holds bool, sentence string) {
		if holds {
			sentences = append(sentences, sentence)
		}
	}
	switch f.Kind {
	case Input, Buffer:
		say(f.ReplayHalts, "a halted partition is tried again if its cause may pass")
		say(f.ReplayNacks && !f.ReplayHalts, "a halted partition waits for a restart, since a step or another output would act on its record twice")
		say(!f.ReplayNacks, "nothing is read again without a restart, since a step remembers messages or their order would change")
		say(f.Merges, "a step merges messages, so a bad one halts all partitions")
		say(f.NoMetadata, "nothing reads its metadata, so that is skipped")
	case Processor:
		say(f.OnError == Halt, "nothing handles errors, so a message that it cannot process halts its partition")
		say(f.OnError != Halt, "the pipeline handles errors, so a message that it cannot process is flagged")
	case Output:
		say(f.deadLetter, "a bad message goes to dead_letter")
		say(!f.deadLetter && f.Handled, "a bad message goes to the handler around it")
		say(!f.deadLetter && !f.Handled, "a bad message halts its partition")
		say(f.NoTickets, "a partition sends one batch at a time, so batches need no ordering")
	}
	return sentences
}

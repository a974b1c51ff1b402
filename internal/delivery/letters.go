package delivery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/wait"
)

const (
	fieldDeadLetter = "dead_letter"

	// A dead letter's metadata, and its headers in Kafka and NATS.
	letterCause     = "dead_letter_cause"
	letterSource    = "dead_letter_source"
	letterPartition = "dead_letter_partition"
	letterOffset    = "dead_letter_offset"

	// fallbackError is the metadata that `fallback` gives the messages for a later child.
	fallbackError = "fallback_error"

	maxLetterPause = 10 * time.Second
)

// DeadLetterField is the field that NewOutlet reads.
func DeadLetterField() *service.ConfigField {
	return service.NewOutputField(fieldDeadLetter).Optional().
		Description("An output that gets exactly the bad messages. Each has the metadata `" + letterCause + "`, `" +
			letterSource + "`, `" + letterPartition + "` and `" + letterOffset + "`, which Kafka and NATS send as headers.")
}

// A Header is a name and its value.
type Header struct{ Name, Value string }

func letterHeaders(position *Position, cause string) []Header {
	p := position.Partition
	return []Header{
		{letterCause, cause},
		{letterSource, p.Source},
		{letterPartition, strconv.Itoa(int(p.Index))},
		{letterOffset, strconv.FormatInt(position.Offset-p.start, 10)},
	}
}

// LetterHeaders returns the cause and the source position of a message that comes as a dead letter, through `fallback`,
// or flagged to an output that is meant for such. It returns none for any other.
func (b *Batch) LetterHeaders(i int) []Header {
	msg, advice := b.Messages[i], &b.outlet.advice
	if position := b.Positions[i]; position != nil && position.Handout.isLetter {
		return letterHeaders(position, position.Handout.letterCause)
	}
	if advice.Planned && !advice.TakesFlagged {
		return nil
	}
	if cause, fellBack := msg.MetaGet(fallbackError); fellBack {
		return letterHeaders(b.positionOf(i), cause)
	}
	if cause := msg.GetError(); cause != nil && advice.TakesFlagged {
		return letterHeaders(b.positionOf(i), cause.Error())
	}
	return nil
}

// SendLetters sends the bad messages that dead_letter has not had yet, and retries until it answers. One that it refuses
// halts its partition.
func (b *Batch) SendLetters(ctx context.Context) error {
	if len(b.letters) == 0 {
		return nil
	}
	indexes := slices.DeleteFunc(slices.Sorted(maps.Keys(b.letters)), func(i int) bool { return b.positionOf(i).Void() })
	defer clear(b.letters)
	for pause := firstPause; len(indexes) > 0; pause = min(2*pause, maxLetterPause) {
		letters := make(service.MessageBatch, len(indexes))
		handouts := make([]*Handout, len(indexes))
		for n, i := range indexes {
			letters[n], handouts[n] = b.newLetter(i)
		}
		b.logLetter(indexes[0])
		if b.outlet.letters.WriteBatch(ctx, letters) == nil { // the engine logs its errors
			for n, i := range indexes {
				b.settleLetter(i, handouts[n])
			}
			break
		}
		if err := wait.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	return nil
}

// newLetter gives the letter a handout of its own, so that a halt of it tells us that it was refused.
func (b *Batch) newLetter(i int) (*service.Message, *Handout) {
	position, cause := b.positionOf(i), b.letters[i].Error()
	handout := newHandout(nil, position.Partition, position.Offset)
	handout.isLetter = true
	handout.letterCause = cause
	letter := b.Messages[i].Copy()
	letter = letter.WithContext(&Position{letter.Context(), position.Partition, handout, position.Offset})
	position.Handout.restoreMetadata(position.Offset, letter)
	for _, header := range letterHeaders(position, cause) {
		letter.MetaSetMut(header.Name, header.Value)
	}
	if key := b.outlet.CauseKey; key != "" {
		letter.MetaSetMut(key, cause)
	}
	return letter, handout
}

func (b *Batch) settleLetter(i int, handout *Handout) {
	if at := handout.settle(); at != nil {
		b.refuse(i, fmt.Errorf("%w; and dead_letter refused it: %w", b.letters[i], at.cause))
	} else {
		b.outlet.DeadLetters.Incr(1)
	}
}

func (b *Batch) logLetter(i int) {
	last, now := b.outlet.letterLoggedAt.Load(), time.Now().Unix()
	if now-last >= int64(remindAfter.Seconds()) && b.outlet.letterLoggedAt.CompareAndSwap(last, now) {
		position := b.positionOf(i)
		b.outlet.log.Warnf("Sending bad messages to dead_letter, such as the message %s: %v",
			position.Partition.describe(position.Offset), b.letters[i])
	}
}

package testbed

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"
)

const clockShiftFile = "clock-shift"

// shiftClock has the JVM's servers start through java/ShiftedClock.java.
func (b *Bed) shiftClock(ctx context.Context, j *jvm, o HBaseOptions) (err error) {
	jars := hbaseJars(o.Version)
	jars.main = "ShiftedClock"
	if j.classPath, err = b.classPath(ctx, jars); err != nil {
		return err
	}
	j.launcher = []string{jars.main, j.path(clockShiftFile)}
	return os.WriteFile(j.path(clockShiftFile), encodeShift(o.ClockShift), 0o600)
}

// SetClockShift steps the servers' clocks, in a cluster that started with a
// ClockShift. After a step back, HBase ignores its own changes to tables and
// regions until its clock has passed the earlier ones.
func (h *HBase) SetClockShift(shift time.Duration) error {
	file, err := os.OpenFile(filepath.Join(h.ConfDir, clockShiftFile), os.O_WRONLY, 0) // truncating would fault its readers
	if err != nil {
		return err
	}
	_, err = file.Write(encodeShift(shift))
	return errors.Join(err, file.Close())
}

func encodeShift(shift time.Duration) []byte {
	return binary.BigEndian.AppendUint64(nil, uint64(shift.Milliseconds()))
}

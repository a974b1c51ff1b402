package testbed

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

func liveCPU(pid int) (time.Duration, error) {
	// This is the clock id that clock_getcpuclockid(3) returns.
	clock := int32(^pid<<3 | 2)
	var spent unix.Timespec
	err := unix.ClockGettime(clock, &spent)
	return time.Duration(spent.Nano()), err
}

// recordPeakRSS follows the kernel's high-water mark, which vanishes with the
// process. ru_maxrss is of no use: it starts at the parent's peak.
func (p *Process) recordPeakRSS() {
	for ; p.Running(); time.Sleep(pollInterval) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Pid())) // empty once the process has ended
		_, mark, _ := strings.Cut(string(status), "VmHWM:")
		var kB int64
		if _, err := fmt.Sscan(mark, &kB); err == nil {
			p.peakRSS.Store(max(p.peakRSS.Load(), kB<<10))
		}
	}
}

func (p *Process) finalPeakRSS() int64 { return p.peakRSS.Load() }

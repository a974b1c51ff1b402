package testbed

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func liveCPU(pid int) (time.Duration, error) {
	out, err := exec.Command("ps", "-o", "time=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, err
	}
	// ps prints minutes:seconds.hundredths.
	return time.ParseDuration(strings.Replace(strings.TrimSpace(string(out)), ":", "m", 1) + "s")
}

// recordPeakRSS has nothing to do: macOS reports the true peak when the process ends.
func (p *Process) recordPeakRSS() {}

func (p *Process) finalPeakRSS() int64 {
	return p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
}

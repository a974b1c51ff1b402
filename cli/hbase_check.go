package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/connect/connect/internal/hbase"
)

const flagSample = "sample"

func checkCommand() *cli.Command {
	return withPipeline(&cli.Command{
		Name:      "check",
		Usage:     "Test what a run would need of HBase, and say what to fix",
		ArgsUsage: "job.yaml",
		Description: `Prints what the plan finds in the pipeline.

For each HBase component and table, tests in turn: the settings, name resolution, ZooKeeper or the bootstrap
servers, the login, the table, each of its region servers, its families, the rights to read and write, and a sample
of stored rows against the declared types. It stores nothing: the right to write is tested with a Put of no cells.

  connect hbase check job.yaml

Exit status:
  0  nothing failed; there may be warnings
  1  a step failed
  2  the arguments or the pipeline file are wrong`,
		Flags: []cli.Flag{&cli.UintFlag{Name: flagSample, Value: 1000, Usage: "test up to `N` stored rows, spread over the regions"}},
	}, check)
}

func check(c *cli.Context, targets []target, _ []string) error {
	accepted, err := checkPlan(c.App.Writer, targets[0].pipeline)
	if err != nil {
		return usageFault{err}
	}
	failed := 0
	for _, t := range targets {
		fmt.Fprintf(c.App.Writer, "%s (%s), table %s\n", t.kind, t.name(), t.table)
		checker := &checker{target: t, c: c}
		if checker.run(); checker.failed {
			failed++
		}
		fmt.Fprintln(c.App.Writer)
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d failed the check", failed, len(targets))
	}
	if !accepted {
		return errors.New("HBase is ready, but the pipeline would be refused")
	}
	fmt.Fprintln(c.App.Writer, "HBase is ready for this pipeline.")
	return nil
}

// A checker takes one target through the steps. It stops at a failure that the later steps would only repeat.
type checker struct {
	target
	c      *cli.Context
	failed bool

	reader  *rowReader
	user    string
	regions []hbase.Location
}

// A warning is a step's finding that would not stop a run.
type warning struct{ error }

func warningf(format string, args ...any) error { return warning{fmt.Errorf(format, args...)} }

// step prints what test found, and reports whether that was nothing wrong. The fix is for a failure.
func (k *checker) step(name, fix string, test func(context.Context) (string, error)) bool {
	var found string
	err := within(k.c, func(ctx context.Context) (err error) {
		found, err = test(ctx)
		return err
	})
	verdict := "ok"
	if _, mild := errors.AsType[warning](err); mild {
		verdict, found = "warn", err.Error()
	} else if err != nil {
		verdict, found, k.failed = "FAIL", err.Error()+"\nFix: "+fix, true
	}
	printStep(k.c.App.Writer, verdict, name, found)
	return err == nil
}

func printStep(w io.Writer, verdict, name, found string) {
	const layout = "  %-4s  %-13s  %s"
	indent := fmt.Sprintf(layout, "", "", "")
	fmt.Fprintf(w, layout+"\n", verdict, name, strings.ReplaceAll(found, "\n", "\n"+indent))
}

func (k *checker) run() {
	if !k.step("settings", "correct the component's connection fields, or the files that they name.", k.readSettings) {
		return
	}
	defer k.reader.Close()
	if !k.checkCluster() || !k.step("table", "correct `table`, create or enable the table, or set `create_table: true` on hbase_upsert.", k.findTable) {
		return
	}
	if k.checkServers(); k.failed {
		return
	}
	complete := true
	k.step("families", "correct `families`, or in HBase's shell: alter '"+string(k.table)+"', 'FAMILY'", func(ctx context.Context) (string, error) {
		return k.findFamilies(ctx, &complete)
	})
	if k.failed {
		return
	}
	readable := complete && k.step("read", k.grant(), k.tryRead)
	if k.Writes {
		k.step("write", k.grant(), func(ctx context.Context) (string, error) {
			return "allowed", k.reader.table.ProbeWrite(ctx, k.Families)
		})
	}
	if readable && k.c.Uint(flagSample) > 0 {
		k.step("sample", "declare the types, `encoding` and `row_key` that the rows were written with.", k.sample)
	}
}

func (k *checker) readSettings(context.Context) (found string, err error) {
	if k.reader, err = k.open(k.c, quiet{}); err != nil {
		return "", err
	}
	if found = "simple authentication"; k.reader.settings.Authenticator != nil {
		found = "Kerberos"
	}
	if k.reader.settings.TLS != nil {
		return found + ", TLS", nil
	}
	return found + ", no TLS", nil
}

func (k *checker) checkCluster() bool {
	kind, field, seeds := "ZooKeeper", "`zookeeper_quorum` and `znode_parent`", k.reader.settings.Quorum
	if servers := k.reader.settings.BootstrapServers; len(servers) > 0 {
		kind, field, seeds = "bootstrap", "`bootstrap_servers`, `tls` and `kerberos`", servers
	}
	k.step("names", "correct the host names, or add them to DNS or /etc/hosts.", func(ctx context.Context) (string, error) { return resolve(ctx, seeds) })
	return !k.failed &&
		k.step(kind, "check "+field+", that HBase is up, and that no firewall is in the way.", func(ctx context.Context) (string, error) {
			server, err := k.reader.FindMeta(ctx)
			return "hbase:meta is on " + server, err
		}) &&
		k.step("login", "the server of hbase:meta must be up and reachable by that name, and `kerberos` and `tls` must match the cluster's; "+
			"its `hbase_site` sets both.", func(ctx context.Context) (found string, err error) {
			k.user, err = k.reader.LogIn(ctx)
			return "as " + k.user, err
		})
}

// resolve only warns while one of the hosts resolves, since one is enough.
func resolve(ctx context.Context, addresses []string) (string, error) {
	var failures []error
	for _, address := range addresses {
		host, _, _ := net.SplitHostPort(address)
		if _, err := net.DefaultResolver.LookupHost(ctx, host); err != nil {
			failures = append(failures, err)
		}
	}
	if 0 < len(failures) && len(failures) < len(addresses) {
		return "", warning{errors.Join(failures...)}
	}
	return strings.Join(addresses, ", "), errors.Join(failures...)
}

func (k *checker) findTable(ctx context.Context) (found string, err error) {
	k.regions, err = k.reader.table.Locations(ctx, 0)
	if hbase.IsMissingTable(err) && k.Creates {
		return "", warningf("does not exist, so a run will create it; the right to do so cannot be tested without using it")
	}
	return fmt.Sprintf("exists, with %d region(s)", len(k.regions)), err
}

func (k *checker) checkServers() {
	var seen []string
	for _, region := range k.regions {
		if slices.Contains(seen, region.Server) {
			continue
		}
		seen = append(seen, region.Server)
		k.step("region server", "this machine must resolve and reach each region server by the name that HBase gives it, and the server must be up.",
			func(ctx context.Context) (string, error) {
				if err := k.reader.table.ProbeRead(ctx, region.Start, nil); err != nil && !hbase.IsDenied(err) {
					return "", fmt.Errorf("%s: %w", region.Server, err)
				}
				return region.Server, nil
			})
	}
}

// findFamilies clears complete if a run has yet to add some.
func (k *checker) findFamilies(ctx context.Context, complete *bool) (string, error) {
	missing, present, err := k.reader.table.MissingFamilies(ctx, k.Families)
	switch {
	case err != nil:
		return "", warningf("the master does not list them, which a run needs only for `create_table`: %w", err)
	case len(missing) == 0:
		return strings.Join(k.Families, ", "), nil
	case k.Creates:
		*complete = false
		return "", warningf("a run will add %s", strings.Join(missing, ", "))
	}
	return "", fmt.Errorf("the table has no family %s; its families are %s", strings.Join(missing, ", "), strings.Join(present, ", "))
}

func (k *checker) tryRead(ctx context.Context) (string, error) {
	err := k.reader.table.ProbeRead(ctx, nil, k.reader.columns)
	if hbase.IsDenied(err) && !k.Reads {
		return "", warningf("denied, which is fine for this component; no rows are sampled")
	}
	return "allowed", err
}

func (k *checker) grant() string {
	rights := ""
	if k.Reads {
		rights += "R"
	}
	if k.Writes {
		rights += "W"
	}
	user, _, _ := strings.Cut(strings.ReplaceAll(k.user, "/", "@"), "@") // Hadoop's default short name
	return fmt.Sprintf("if a right is missing, in HBase's shell: grant '%s', '%s', '%s'", user, rights, k.table)
}

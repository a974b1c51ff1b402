// Package operations tests what an operator uses, on real servers: the hbase commands, the metrics, the files in
// deploy, and a build of one's own. The tests need the build tag integration.
package operations

// Package lint runs `connect lint` on mistakes, and on every pipeline that the repository ships. It needs only Go.
package lint

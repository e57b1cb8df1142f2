package cli

import (
	"runtime/debug"
	"strings"
)

// linkedVersion is set by the linker in a build that has no repository to
// take a version from, as the Dockerfile's.
var linkedVersion string

// version is the module's, as the Go tool stamped it: a tag, or else the
// commit's time and hash.
func version() string {
	if linkedVersion != "" {
		return linkedVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

const imageRepository = "ghcr.io/stampede/stampede"

// defaultImage is tagged with this version, so that the shards run the same
// code that merges them. A tag cannot hold a plus or brackets.
func defaultImage() string {
	return imageRepository + ":" + strings.NewReplacer("+", "-", "(", "", ")", "").Replace(version())
}

// Package installtest tests each way to install the program.
package installtest

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/testserver"
)

const (
	tag  = "v0.9.9"
	root = "../.." // of the module
)

// output runs a program in dir, with settings added to the environment.
func output(t *testing.T, dir string, settings []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	cmd.Env = append(cmd.Env, settings...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func git(t *testing.T, dir string, args ...string) string {
	t.Helper()
	author := []string{"-c", "user.name=test", "-c", "user.email=test@example.com"}
	return output(t, dir, nil, testserver.Require(t, "git", "git"), append(author, args...)...)
}

// taggedClone commits the files as they are now to a repository of the test's
// own, and clones that by its URL.
func taggedClone(t *testing.T) string {
	t.Helper()
	origin, clone := t.TempDir(), t.TempDir()
	git(t, origin, "init", "--bare")
	git(t, root, "--git-dir", origin, "--work-tree", ".", "add", "--all")
	git(t, root, "--git-dir", origin, "--work-tree", ".", "commit", "--message", "Release")
	git(t, origin, "tag", tag)
	git(t, clone, "clone", "file://"+origin, ".")
	return clone
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// checkInstalled runs the binary in an empty folder, once its source has gone.
func checkInstalled(t *testing.T, binary, source, version string) {
	t.Helper()
	if err := os.RemoveAll(source); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if got := output(t, dir, nil, binary, "--version"); !regexp.MustCompile(`^stampede ` + version + `$`).MatchString(got) {
		t.Errorf("--version gave %q, want %s", got, version)
	}
	report := output(t, dir, nil, binary, "run", "hot-key", "--out", "saved")
	if !regexp.MustCompile(`verdict +STAMPEDE +protected +protected`).MatchString(report) {
		t.Errorf("hot-key gave:\n%s", report)
	}
	if !regexp.MustCompile(`"version": ?"` + version + `"`).Match(read(t, dir, "saved", "result.json")) {
		t.Errorf("the result does not name the version %s", version)
	}
}

func checkStatic(t *testing.T, binary string) {
	t.Helper()
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if libraries, err := file.ImportedLibraries(); err != nil || len(libraries) > 0 {
		t.Errorf("the binary needs the libraries %v (%v)", libraries, err)
	}
}

func TestArchiveInstalls(t *testing.T) {
	clone, dist, again := taggedClone(t), t.TempDir(), t.TempDir()
	platform := runtime.GOOS + "/" + runtime.GOARCH
	output(t, clone, nil, ".ci/release", "-o", dist, platform)

	name := fmt.Sprintf("stampede_%s_%s_%s", tag, runtime.GOOS, runtime.GOARCH)
	sum := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(read(t, dist, name+".tar.gz")), name)
	if got := string(read(t, dist, "SHA256SUMS")); got != sum {
		t.Errorf("SHA256SUMS has %q, want %q", got, sum)
	}

	if err := os.WriteFile(filepath.Join(clone, "stray.go"), []byte("not Go"), 0o666); err != nil {
		t.Fatal(err)
	}
	elsewhere := []string{"TZ=Asia/Kolkata", "GOFLAGS=-tags=other", "GOAMD64=v3"}
	output(t, clone, elsewhere, "sh", "-c", `umask 077; .ci/release -o "$0" "$1"`, again, platform)
	if got := string(read(t, again, "SHA256SUMS")); got != sum {
		t.Errorf("a second build gave %q, and the first %q", got, sum)
	}

	output(t, dist, nil, "tar", "-xzf", name+".tar.gz")
	if !bytes.Equal(read(t, dist, name, "LICENSE"), read(t, root, "LICENSE")) {
		t.Error("the archive's licence is not the project's")
	}
	binary := filepath.Join(dist, name, "stampede")
	checkInstalled(t, binary, clone, regexp.QuoteMeta(tag))
	if runtime.GOOS == "linux" {
		checkStatic(t, binary)
	}
}

func TestCloneInstalls(t *testing.T) {
	clone, bin := taggedClone(t), t.TempDir()
	git(t, clone, "commit", "--allow-empty", "--message", "Go on from the release")
	commit := git(t, clone, "rev-parse", "--short=12", "HEAD")
	// With the release's settings, the two tests share what they compile.
	output(t, clone, []string{"GOBIN=" + bin, "CGO_ENABLED=0", "GOFLAGS=-trimpath"}, "go", "install", ".")
	checkInstalled(t, filepath.Join(bin, "stampede"), clone, `v0\.9\.10-0\.\d{14}-`+commit)
}

// This needs no engine: it runs the Dockerfile's own build command on the
// files that .dockerignore lets through.
func TestDockerfileBuildCommand(t *testing.T) {
	clone, source, image := taggedClone(t), t.TempDir(), t.TempDir()
	copyArgs := []string{"-R"}
	for _, allowed := range regexp.MustCompile(`(?m)^!(.+)$`).FindAllSubmatch(read(t, root, ".dockerignore"), -1) {
		copyArgs = append(copyArgs, string(allowed[1]))
	}
	output(t, clone, nil, "cp", append(copyArgs, source)...)

	build := regexp.MustCompile(`(?m)^RUN (.* go build (?:.*\\\n)*.*)`).FindSubmatch(read(t, root, "Dockerfile"))
	if build == nil {
		t.Fatal("the Dockerfile has no go build")
	}
	settings := []string{"TARGETARCH=" + runtime.GOARCH, "VERSION=" + tag, "IMAGE=" + image}
	output(t, source, settings, "sh", "-c", strings.ReplaceAll(string(build[1]), " /image/", ` "$IMAGE"/`))
	binary := filepath.Join(image, "stampede")
	checkStatic(t, binary)
	if runtime.GOOS == "linux" {
		checkInstalled(t, binary, source, regexp.QuoteMeta(tag))
	}
}

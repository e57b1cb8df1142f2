//go:build linux

package cli_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/testserver"
)

// A kubeUser has a folder, and a namespace that enforces the restricted level.
// There the command has only the role that the docs give.
type kubeUser struct {
	*testing.T
	cluster                *testserver.Cluster
	binary, dir, namespace string
	env                    []string
}

func newKubeUser(t *testing.T, cluster *testserver.Cluster, binary, namespace string) *kubeUser {
	u := &kubeUser{T: t, cluster: cluster, binary: binary, dir: t.TempDir(), namespace: namespace, env: cluster.Env(cluster.Kubeconfig(t, namespace))}
	cluster.CreateNamespace(t, namespace)
	u.kubectl("", "create", "-f", "../../docs/examples/kube-role.yaml")
	u.kubectl("", "create", "rolebinding", "stampede", "--role", "stampede", "--user", testserver.KubeUser)
	return u
}

// podName matches the name that the Job controller gives to an indexed Pod.
const podName = `stampede-[-a-z0-9]+-[0-2]-[a-z0-9]{5}\b`

func (u *kubeUser) write(name, text string) {
	if err := os.WriteFile(filepath.Join(u.dir, name), []byte(text), 0o600); err != nil {
		u.Fatal(err)
	}
}

func (u *kubeUser) kubectl(input string, args ...string) string {
	u.Helper()
	return u.cluster.Kubectl(u, input, append(args, "--namespace", u.namespace)...)
}

// A kubeRun is a `stampede kube` that has been started.
type kubeRun struct {
	*testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

func (u *kubeUser) start(scenario string, flags ...string) *kubeRun {
	u.write("load.yaml", scenario)
	ctx, cancel := context.WithTimeout(u.Context(), 2*time.Minute)
	args := []string{"kube", "load.yaml", "--shards", strconv.Itoa(podShards), "--image", podImage, "--lead", podLead, "--out", "saved"}
	r := &kubeRun{T: u.T, cmd: exec.CommandContext(ctx, u.binary, append(args, flags...)...)}
	r.cmd.Dir, r.cmd.Env, r.cmd.Stdout, r.cmd.Stderr = u.dir, u.env, &r.stdout, &r.stderr
	r.cmd.SysProcAttr, r.cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	u.Cleanup(func() {
		cancel()
		_ = r.cmd.Wait() // in case the test ended early
		u.Logf("%v\n%s", r.cmd.Args[1:], r.output())
	})
	if err := r.cmd.Start(); err != nil {
		u.Fatal(err)
	}
	return r
}

// signal reaches kubectl too, as a terminal's does.
func (r *kubeRun) signal(signal syscall.Signal) {
	if err := syscall.Kill(-r.cmd.Process.Pid, signal); err != nil {
		r.Fatal(err)
	}
}

func (r *kubeRun) output() string { return r.stderr.String() + r.stdout.String() }

// want waits for the exit code, and for output that matches each pattern,
// wherever its lines are wrapped.
func (r *kubeRun) want(code int, patterns ...string) {
	r.Helper()
	if err := r.cmd.Wait(); r.cmd.ProcessState.ExitCode() != code {
		r.Fatalf("got %v, want exit code %d", err, code)
	}
	said := strings.Join(strings.Fields(r.output()), " ")
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(said) {
			r.Errorf("the output lacks %s", pattern)
		}
	}
}

func (u *kubeUser) result() *result.Result {
	u.Helper()
	saved, err := result.Load(filepath.Join(u.dir, "saved", result.FileName))
	if err != nil {
		u.Fatal(err)
	}
	return saved
}

func (u *kubeUser) savedFiles() map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(filepath.Join(u.dir, "saved"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		files[path] = string(text)
		return err
	})
	if err != nil {
		u.Fatal(err)
	}
	return files
}

func (u *kubeUser) awaitRunning() {
	u.Helper()
	testserver.Await(u, "the Pods to run", func() bool {
		return len(slices.DeleteFunc(u.cluster.Pods(u.namespace), func(p *testserver.Pod) bool { return !p.Running() })) == podShards
	})
}

// wantOnePodAShard fails if a Pod was replaced.
func (u *kubeUser) wantOnePodAShard() []*testserver.Pod {
	u.Helper()
	pods := u.cluster.Pods(u.namespace)
	if len(pods) != podShards {
		u.Errorf("%d Pods reached a node, want %d", len(pods), podShards)
	}
	return pods
}

// wantNothingLeft gives the cluster time to collect only what the Job owned.
func (u *kubeUser) wantNothingLeft() {
	u.Helper()
	if jobs := u.kubectl("", "get", "jobs", "-o", "name"); jobs != "" {
		u.Fatalf("left behind: %s", jobs)
	}
	testserver.Await(u, "the Pods, ConfigMap and Secret to go", func() bool {
		return u.kubectl("", "get", "pods,configmaps,secrets", "-o", "name") == ""
	})
}

// A podTarget keeps a line for each request: its URI, Authorization, X-Api-Key and body.
type podTarget struct {
	*testing.T
	URL string

	mu       sync.Mutex
	requests []string
}

func (u *kubeUser) target() *podTarget {
	target := &podTarget{T: u.T}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		target.mu.Lock()
		defer target.mu.Unlock()
		target.requests = append(target.requests, fmt.Sprintf("%s %s %s %s", r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), body))
	}))
	u.Cleanup(server.Close)
	target.URL = server.URL
	return target
}

func (t *podTarget) received() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(slices.Values(t.requests))
}

func (t *podTarget) awaitLoad() {
	t.Helper()
	testserver.Await(t, "the load to begin", func() bool { return len(t.received()) >= 5*podShards })
}

func (t *podTarget) want(requests []string) {
	t.Helper()
	slices.Sort(requests)
	if got := t.received(); !slices.Equal(got, requests) {
		t.Errorf("the target received %q, want %q", got, requests)
	}
}

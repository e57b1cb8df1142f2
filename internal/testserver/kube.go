//go:build linux

package testserver

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// kubePatience is how long the cluster gets to reach a state.
const kubePatience = 90 * time.Second

// A Cluster is a real Kubernetes control plane. Its nodes are played by this
// process: see kubelet.
type Cluster struct {
	t       testing.TB
	dir     string
	url     string
	token   string // the administrator's
	admin   string // the administrator's kubeconfig
	client  *http.Client
	kubectl string
	nodes   *kubelet
}

// Kubernetes starts etcd, the API server, the controllers, the scheduler and
// three nodes, until the test ends. The nodes can pull only the given images,
// each of which is the path of a static program: the image's one file, and its
// entry point.
func Kubernetes(t testing.TB, images map[string]string) *Cluster {
	t.Helper()
	program := func(name string) string {
		return require(t, name, "put on PATH the bin of: micromamba create -p DIR -c conda-forge etcd kubernetes-server kubernetes-client")
	}
	etcd, apiServer, controllers, scheduler := program("etcd"), program("kube-apiserver"), program("kube-controller-manager"), program("kube-scheduler")
	requireChroot(t)
	c := &Cluster{t: t, dir: Dir(t), token: rand.Text(), kubectl: program("kubectl")}
	certificate := c.writeCredentials()

	store, peer := FreeAddr(t), "http://"+FreeAddr(t)
	c.start(store, etcd, "--data-dir=etcd", "--listen-client-urls=http://"+store, "--advertise-client-urls=http://"+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)

	c.url = "https://" + c.serve(apiServer, "--etcd-servers=http://"+store,
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--kubelet-certificate-authority=kube.pem",
		"--kubelet-preferred-address-types=InternalIP",
		"--service-account-issuer=test", "--service-account-key-file=kube.pem", "--service-account-signing-key-file=kube.key",
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.1.0.0/24",
		// The controller that would lift a new node's taint also wants heartbeats.
		"--disable-admission-plugins=TaintNodesByCondition")
	c.admin = c.kubeconfig(t, "", "default")
	Await(t, "the API server", func() bool { return c.call(http.MethodGet, "/readyz", nil, nil) == nil })

	kubeconfig := "--kubeconfig=" + c.admin
	c.serve(controllers, kubeconfig, "--leader-elect=false", "--kube-api-qps=200",
		"--controllers=job,garbagecollector,serviceaccount,ttl-after-finished,resourcequota")
	c.serve(scheduler, kubeconfig, "--leader-elect=false")
	c.nodes = startKubelet(c, certificate, images)
	c.awaitAccount(t, "default")
	return c
}

// writeCredentials saves the administrator's token, and the one certificate that every part serves.
func (c *Cluster) writeCredentials() tls.Certificate {
	certificate, err := issue(c.dir, "kube", &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, nil)
	must(c.t, err)
	must(c.t, os.WriteFile(filepath.Join(c.dir, "tokens.csv"), []byte(c.token+",admin,admin,system:masters\n"), 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(certificate.Leaf)
	c.client = &http.Client{Timeout: kubePatience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return certificate
}

// serve starts a part of Kubernetes, and returns its address.
func (c *Cluster) serve(program string, args ...string) string {
	addr := FreeAddr(c.t)
	host, port, _ := net.SplitHostPort(addr)
	c.start(addr, program, append(args, "--bind-address="+host, "--secure-port="+port, "--tls-cert-file=kube.pem", "--tls-private-key-file=kube.key")...)
	return addr
}

func (c *Cluster) start(addr, program string, args ...string) {
	cmd := exec.Command(program, args...)
	// With no environment, none of them can find a cluster of the user's.
	cmd.Dir, cmd.Env = c.dir, []string{}
	Start(c.t, cmd, addr)
	// Their state is thrown away, and an orderly stop takes seconds.
	c.t.Cleanup(func() { _ = cmd.Process.Kill() })
}

// KubeUser may do only what a role binding allows.
const KubeUser = "tester"

// Kubeconfig writes a file for KubeUser, with a context for each namespace, of
// the same name. The first is the current one.
func (c *Cluster) Kubeconfig(t testing.TB, namespaces ...string) string {
	return c.kubeconfig(t, KubeUser, namespaces...)
}

// kubeconfig is the administrator's, acting as the user if there is one.
func (c *Cluster) kubeconfig(t testing.TB, user string, namespaces ...string) string {
	text := fmt.Sprintf(`apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: admin, user: {token: %q, as: %q}}]
current-context: %s
contexts:
`, c.url, filepath.Join(c.dir, "kube.pem"), c.token, user, namespaces[0])
	for _, name := range namespaces {
		text += fmt.Sprintf("- {name: %s, context: {cluster: test, user: admin, namespace: %[1]s}}\n", name)
	}
	path := filepath.Join(c.dir, "kubeconfig-"+rand.Text())
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Env is the whole environment of a program that is to call kubectl with that kubeconfig.
func (c *Cluster) Env(kubeconfig string) []string {
	return []string{"KUBECONFIG=" + kubeconfig, "HOME=" + c.dir, "PATH=" + filepath.Dir(c.kubectl)}
}

// Kubectl runs kubectl as the administrator, and returns what it printed,
// warnings included. It must succeed.
func (c *Cluster) Kubectl(t testing.TB, input string, args ...string) string {
	t.Helper()
	cmd := exec.Command(c.kubectl, args...)
	cmd.Env, cmd.Stdin = c.Env(c.admin), strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("kubectl %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

// CreateNamespace makes one that enforces the restricted Pod Security level.
func (c *Cluster) CreateNamespace(t testing.TB, name string) {
	t.Helper()
	must(t, c.call(http.MethodPost, "/api/v1/namespaces", fmt.Appendf(nil, `{"metadata": {"name": %q, "labels": {
		"pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted"}}}`, name), nil))
	c.awaitAccount(t, name)
}

// awaitAccount waits for the service account without which no Pod is admitted.
func (c *Cluster) awaitAccount(t testing.TB, namespace string) {
	Await(t, "the service account of "+namespace, func() bool {
		return c.call(http.MethodGet, "/api/v1/namespaces/"+namespace+"/serviceaccounts/default", nil, nil) == nil
	})
}

// Await waits until something is so.
func Await(t testing.TB, what string, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(kubePatience); !ready(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// call sends JSON to the API server, and decodes the reply unless into is nil.
func (c *Cluster) call(method, path string, body []byte, into any) error {
	request, err := http.NewRequest(method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/strategic-merge-patch+json")
	}
	reply, err := c.client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	switch {
	case err != nil:
		return err
	case reply.StatusCode >= http.StatusBadRequest:
		refusal := &kubeRefusal{Code: reply.StatusCode}
		_ = json.Unmarshal(text, refusal) // a health check answers in plain text
		refusal.Message = cmp.Or(refusal.Message, string(text))
		return refusal
	case into == nil:
		return nil
	}
	return json.Unmarshal(text, into)
}

type kubeRefusal struct {
	Code    int
	Message string
}

func (r *kubeRefusal) Error() string { return r.Message }

func isNotFound(err error) bool {
	refusal, ok := errors.AsType[*kubeRefusal](err)
	return ok && refusal.Code == http.StatusNotFound
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

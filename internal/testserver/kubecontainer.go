//go:build linux

package testserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// An image's user and working folder are those of the Dockerfile.
const (
	imageUser = 65532
	imageDir  = "/work"
)

// run returns the state in which the Pod's container ends, or is stuck.
func (k *kubelet) run(ctx context.Context, p *Pod) containerState {
	container := p.object.Spec.Containers[0]
	// A volume's source may be made after the Pod.
	err := k.mount(p, container)
	for ; isNotFound(err) && ctx.Err() == nil && len(p.deleted) == 0; err = k.mount(p, container) {
		time.Sleep(100 * time.Millisecond)
	}
	if err != nil {
		return waiting("ContainerCreating", err.Error())
	}
	program, found := k.images[container.Image]
	if !found {
		// As a kubelet does: the cause, and then the wait for another try.
		cause := fmt.Sprintf("failed to pull and unpack image %q: not found", container.Image)
		k.report(p, waiting("ErrImagePull", cause))
		time.Sleep(time.Second)
		return waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q: ErrImagePull: %s", container.Image, cause))
	}
	cmd, err := k.create(p, program)
	if err != nil {
		return waiting("CreateContainerConfigError", err.Error())
	}
	stdout, stderr := &logStream{log: &p.log}, &logStream{log: &p.log}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if err := cmd.Start(); err != nil {
		return containerState{Terminated: &stateDetail{Reason: "StartError", Message: err.Error(), ExitCode: 128}}
	}
	close(p.started)
	end := &stateDetail{StartedAt: time.Now()}
	k.report(p, containerState{Running: end})

	end.Reason = p.wait(ctx, cmd)
	stdout.flush()
	stderr.flush()
	end.FinishedAt, end.ExitCode = time.Now(), cmd.ProcessState.ExitCode()
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		end.ExitCode = 128 + int(status.Signal())
	}
	message, _ := os.ReadFile(filepath.Join(p.dir, container.TerminationMessagePath))
	end.Message = string(message[max(0, len(message)-4096):])
	if log := p.Log(); end.Message == "" && end.ExitCode != 0 && container.TerminationMessagePolicy == "FallbackToLogsOnError" {
		end.Message = log[max(0, len(log)-2048):]
	}
	return containerState{Terminated: end}
}

// wait returns why the process ended.
func (p *Pod) wait(ctx context.Context, cmd *exec.Cmd) (reason string) {
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	deleted, testEnded := p.deleted, ctx.Done()
	var graceEnded <-chan time.Time
	for {
		select {
		case err := <-exited:
			if err != nil {
				return cmp.Or(reason, "Error")
			}
			return "Completed"
		case grace := <-deleted:
			deleted, graceEnded = nil, time.After(grace)
			_ = cmd.Process.Signal(syscall.SIGTERM)
			continue
		case <-p.killed:
			reason = "OOMKilled"
		case <-graceEnded:
		case <-testEnded:
			testEnded = nil
		}
		_ = cmd.Process.Kill()
	}
}

// create prepares a process that can see only the image and the volumes, and
// write only to an emptyDir. It shares this machine's network.
func (k *kubelet) create(p *Pod, program string) (*exec.Cmd, error) {
	spec := p.object.Spec
	if len(spec.Containers) > 1 || len(spec.InitContainers) > 0 {
		return nil, errors.New("the stand-in kubelet runs one container")
	}
	container, entryPoint := spec.Containers[0], "/"+filepath.Base(program)
	env, err := k.environment(p, container)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Chmod(p.dir, 0o755), os.Mkdir(filepath.Join(p.dir, imageDir), 0o755), os.Link(program, filepath.Join(p.dir, entryPoint)),
		writeFile(filepath.Join(p.dir, container.TerminationMessagePath), nil, 0o666)); err != nil {
		return nil, err
	}
	if len(container.Command) == 0 {
		container.Command = []string{entryPoint}
	}
	cmd := &exec.Cmd{Dir: cmp.Or(container.WorkingDir, imageDir), SysProcAttr: confine(p, container)}
	for _, word := range slices.Concat(container.Command, container.Args) {
		cmd.Args = append(cmd.Args, expand(word, env))
	}
	cmd.Path = cmd.Args[0]
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	endWithTest(cmd)
	return cmd, nil
}

func confine(p *Pod, container containerSpec) *syscall.SysProcAttr {
	own, shared := container.SecurityContext, p.object.Spec.SecurityContext
	user, group := cmp.Or(own.RunAsUser, shared.RunAsUser, imageUser), cmp.Or(own.RunAsGroup, shared.RunAsGroup, imageUser)
	if os.Geteuid() == 0 {
		return &syscall.SysProcAttr{Chroot: p.dir, Credential: &syscall.Credential{
			Uid: uint32(user), Gid: uint32(group), Groups: []uint32{uint32(cmp.Or(shared.FSGroup, group))},
		}}
	}
	// Here the Pod's user owns every file, so their modes are not put to the test.
	return &syscall.SysProcAttr{
		Chroot: p.dir, Cloneflags: syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: user, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: group, HostID: os.Getegid(), Size: 1}},
	}
}

// requireChroot gives up where confine cannot work, as where only root may have a user namespace.
func requireChroot(t testing.TB) {
	t.Helper()
	cmd := exec.Command("true")
	cmd.SysProcAttr = confine(&Pod{dir: "/"}, containerSpec{})
	if err := cmd.Run(); err != nil {
		giveUp(t, fmt.Sprintf("a Pod cannot be confined (%v); allow user namespaces, or run the test as root", err))
	}
}

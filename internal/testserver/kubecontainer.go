//go:build linux

package testserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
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

func (k *kubelet) environment(p *Pod, container containerSpec) (map[string]string, error) {
	env := map[string]string{"HOSTNAME": p.Name, "HOME": "/"}
	for _, from := range container.EnvFrom {
		data, err := k.data(p, from.SecretRef != nil, cmp.Or(from.SecretRef, from.ConfigMapRef).Name)
		if err != nil {
			return nil, err
		}
		for name, value := range data {
			env[from.Prefix+name] = string(value)
		}
	}
	for _, variable := range container.Env {
		value, err := k.value(p, variable, env)
		if err != nil {
			return nil, err
		}
		env[variable.Name] = value
	}
	return env, nil
}

func (k *kubelet) value(p *Pod, variable envSpec, earlier map[string]string) (string, error) {
	from := variable.ValueFrom
	if from == nil {
		return expand(variable.Value, earlier), nil
	}
	if source := cmp.Or(from.SecretKeyRef, from.ConfigMapKeyRef); source != nil {
		data, err := k.data(p, from.SecretKeyRef != nil, source.Name)
		value, found := data[source.Key]
		if err == nil && !found {
			err = fmt.Errorf("couldn't find key %s in %s", source.Key, source.Name)
		}
		return string(value), err
	}
	fields := map[string]string{"metadata.name": p.Name, "metadata.namespace": p.Namespace, "spec.nodeName": p.Node}
	for name, value := range p.object.Metadata.Labels {
		fields["metadata.labels['"+name+"']"] = value
	}
	for name, value := range p.object.Metadata.Annotations {
		fields["metadata.annotations['"+name+"']"] = value
	}
	if from.FieldRef != nil {
		if value, found := fields[from.FieldRef.FieldPath]; found {
			return value, nil
		}
	}
	return "", fmt.Errorf("the stand-in kubelet cannot set %s", variable.Name)
}

var variableReference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces $(NAME) if it is set, and $$ with $.
func expand(text string, env map[string]string) string {
	return variableReference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, found := env[match[2:len(match)-1]]; found {
			return value
		}
		return match
	})
}

func (k *kubelet) mount(p *Pod, container containerSpec) error {
	volumes := p.object.Spec.Volumes
	for _, mount := range container.VolumeMounts {
		volume := volumes[slices.IndexFunc(volumes, func(v volumeSpec) bool { return v.Name == mount.Name })]
		dir, source := filepath.Join(p.dir, mount.MountPath), cmp.Or(volume.Secret, volume.ConfigMap)
		err := os.MkdirAll(dir, 0o755)
		switch {
		case err != nil:
		case strings.HasPrefix(mount.Name, "kube-api-access-"): // a token, which no Pod here uses
		case volume.EmptyDir != nil:
			err = os.Chmod(dir, 0o777)
		case source != nil && mount.SubPath == "":
			err = k.project(p, dir, volume.Secret != nil, source)
		default:
			err = fmt.Errorf("the stand-in kubelet cannot mount %s", mount.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// project writes a Secret or a ConfigMap as a kubelet does: as links to files in a hidden folder.
func (k *kubelet) project(p *Pod, dir string, secret bool, source *volumeSource) error {
	data, err := k.data(p, secret, cmp.Or(source.SecretName, source.Name))
	if err != nil {
		return err
	}
	items := source.Items
	if items == nil {
		for key := range data {
			items = append(items, volumeItem{key, key})
		}
	}
	for _, item := range items {
		path := filepath.Join(dir, "..data", item.Path)
		err = errors.Join(err, writeFile(path, data[item.Key], source.DefaultMode))
		top, _, _ := strings.Cut(item.Path, "/")
		_ = os.Symlink(filepath.Join("..data", top), filepath.Join(dir, top)) // an earlier try may have made it
		if group := p.object.Spec.SecurityContext.FSGroup; group != 0 && os.Geteuid() == 0 {
			err = errors.Join(err, os.Chown(path, 0, group), os.Chmod(path, source.DefaultMode|0o440))
		}
	}
	return err
}

// data fetches a Secret or a ConfigMap.
func (k *kubelet) data(p *Pod, secret bool, name string) (map[string][]byte, error) {
	namespace := "/api/v1/namespaces/" + p.Namespace
	if secret {
		var object struct{ Data map[string][]byte }
		err := k.cluster.call(http.MethodGet, namespace+"/secrets/"+name, nil, &object)
		return object.Data, err
	}
	var object struct {
		Data       map[string]string
		BinaryData map[string][]byte
	}
	err := k.cluster.call(http.MethodGet, namespace+"/configmaps/"+name, nil, &object)
	data := map[string][]byte{}
	maps.Copy(data, object.BinaryData)
	for key, text := range object.Data {
		data[key] = []byte(text)
	}
	return data, err
}

// writeFile gives the file that very mode, whatever the umask.
func writeFile(path string, data []byte, mode fs.FileMode) error {
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, mode), os.Chmod(path, mode))
}

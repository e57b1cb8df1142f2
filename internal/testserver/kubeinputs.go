//go:build linux

package testserver

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file gives a container its variables and volumes.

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

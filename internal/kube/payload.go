package kube

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/scenario"
)

const (
	// maxObjectBytes is the most that a ConfigMap or a Secret may hold.
	maxObjectBytes = 1 << 20

	configDir    = "/etc/stampede/config"
	secretDir    = "/etc/stampede/secret"
	scenarioFile = "scenario.json"
	typedFile    = "typed.json"

	indexVariable = "JOB_COMPLETION_INDEX"
	flagVariable  = "STAMPEDE_FLAG_"
)

// A volume is the content of a ConfigMap or a Secret.
type volume struct {
	kind, dir string
	items     map[string][]byte
	size      int
}

// add takes what to call the item in an error.
func (v *volume) add(key string, data []byte, what string) error {
	v.items[key] = data
	if v.size += len(key) + len(data); v.size <= maxObjectBytes {
		return nil
	}
	if others := v.size - len(key) - len(data); len(data) < maxObjectBytes && others > 0 {
		what += fmt.Sprintf(", with the %s bytes before it,", units.Count(int64(others)))
	}
	return fmt.Errorf("%s does not fit in a %s, which holds 1 MiB; make it smaller, or copy it to each machine and use `stampede run --shard`", what, v.kind)
}

// A payload is all that a Pod is given.
type payload struct {
	config, secret volume
	args           []string
	// env maps each variable to its key in the Secret.
	env map[string]string
	// hidden is what must never be shown.
	hidden []string

	lookup func(string) (string, bool)
	packed map[string]string // from a file's own path to its path in the scenario
}

func pack(spec *Spec) (*payload, error) {
	p := &payload{
		config: volume{kind: "ConfigMap", dir: configDir, items: map[string][]byte{}},
		secret: volume{kind: "Secret", dir: secretDir, items: map[string][]byte{}},
		args: []string{
			"run", path.Join(configDir, scenarioFile), "--pod",
			"--shard", fmt.Sprintf("$(%s)/%d", indexVariable, spec.Shards),
			"--start-at", spec.Start.UTC().Format("2006-01-02T15:04:05.999Z"),
		},
		env: map[string]string{}, lookup: spec.LookupEnv, packed: map[string]string{},
	}
	if err := p.addScenario(spec.Scenario); err != nil {
		return nil, err
	}
	for i, flag := range spec.Flags {
		if err := p.addFlag(i, flag); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *payload) volume(secret bool) *volume {
	if secret {
		return &p.secret
	}
	return &p.config
}

func (p *payload) addFlag(i int, flag Flag) error {
	key, name := fmt.Sprintf("%s-%d", flag.Name, i), "--"+flag.Name
	if flag.IsFile {
		v := p.volume(flag.Secret)
		p.args = append(p.args, name, path.Join(v.dir, key))
		return v.add(key, []byte(flag.Value), name)
	}
	if err := p.addReferences(flag.Value); err != nil {
		return err
	}
	if flag.Secret {
		variable := fmt.Sprint(flagVariable, i)
		p.args, p.env[variable] = append(p.args, name+"=$("+variable+")"), key
		p.hidden = append(p.hidden, flag.Value)
		return p.secret.add(key, []byte(flag.Value), name)
	}
	// The kubelet expands $(NAME), and reads $$ as $.
	p.args = append(p.args, name+"="+strings.ReplaceAll(flag.Value, "$", "$$"))
	return nil
}

// addReferences passes on the variables that text names. One that is unset is
// left out, since the run has said if it needs it.
func (p *payload) addReferences(text string) error {
	env := scenario.Default().Env(p.lookup)
	env.Expand(text, func(value string) string { return value })
	values := env.Values()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if name == indexVariable || strings.HasPrefix(name, flagVariable) {
			return fmt.Errorf("${env:%s} has another meaning in a Pod; give the variable another name", name)
		}
		if _, added := p.env[name]; added {
			continue
		}
		p.env[name], p.hidden = "env."+name, append(p.hidden, values[name])
		if err := p.secret.add(p.env[name], []byte(values[name]), "${env:"+name+"}"); err != nil {
			return err
		}
	}
	return nil
}

func (p *payload) addScenario(original *scenario.Scenario) error {
	s := original.Clone()
	if i := slices.IndexFunc(s.Events, func(e scenario.Event) bool { return e.Command != "" }); i >= 0 {
		return fmt.Errorf("events.%d has a command, and a Pod has no shell to run it; use a request or a store", i)
	}
	if err := p.addFiles(s); err != nil {
		return err
	}
	for _, name := range s.EnvNames() {
		if err := p.addReferences("${env:" + name + "}"); err != nil {
			return err
		}
	}
	if s.GivenTTL() == 0 {
		p.args = append(p.args, "--pod-assume-ttl")
	}
	public := result.Redact(s)
	if err := p.addTyped(typedIn(s), typedIn(public)); err != nil {
		return err
	}
	text, err := json.MarshalIndent(public, "", " ")
	if err != nil {
		return err
	}
	text = unseen.ReplaceAllFunc(text, func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0]) })
	return p.config.add(scenarioFile, append(text, '\n'), "the scenario")
}

// unseen matches what JSON lets stand in a string, and a scenario may not hold bare.
var unseen = regexp.MustCompile(`[\x7f-\x9f\x{61c}\x{200b}-\x{200f}\x{202a}-\x{202e}\x{2060}-\x{2069}\x{feff}\x{fffe}\x{ffff}]`)

// addTyped puts in the Secret what redacting took from the scenario.
func (p *payload) addTyped(whole, public typed) error {
	text := whole.encode()
	if bytes.Equal(text, public.encode()) {
		return nil
	}
	shown := public.texts()
	for _, value := range whole.texts() {
		if !slices.Contains(shown, value) {
			_, credential, _ := strings.Cut(value, " ") // after a scheme, such as Bearer
			p.hidden = append(p.hidden, value, credential)
		}
	}
	p.args = append(p.args, "--pod-secrets", path.Join(secretDir, typedFile))
	return p.secret.add(typedFile, text, "the scenario's requests")
}

// addFiles packs the files that s uses, and points s at them.
func (p *payload) addFiles(s *scenario.Scenario) error {
	err := cmp.Or(p.addFile(&s.Keys.File, keysFile), p.addFile(&s.Request.BodyFile, bodyFile))
	for i := range s.Traffic {
		stream := &s.Traffic[i]
		if stream.Keys != nil {
			err = cmp.Or(err, p.addFile(&stream.Keys.File, keysFile))
		}
		if stream.Request != nil {
			err = cmp.Or(err, p.addFile(&stream.Request.BodyFile, bodyFile))
		}
		if err == nil {
			stream.File, err = scenario.ExpandLogs(stream.File)
		}
		for j := range stream.File {
			err = cmp.Or(err, p.addFile(&stream.File[j], logFile))
		}
	}
	return err
}

type fileKind string

const (
	keysFile fileKind = "keys"
	bodyFile fileKind = "body"
	logFile  fileKind = "log"
)

// extensions may tell a reader the format. The rest of a name may not be valid as a key.
var extensions = regexp.MustCompile(`(\.[A-Za-z0-9]{1,8}){0,2}$`)

func (p *payload) addFile(file *string, kind fileKind) error {
	if *file == "" {
		return nil
	}
	identity := string(kind) + *file
	if p.packed[identity] == "" {
		data, err := readFile(*file, kind == logFile)
		if err != nil {
			return err
		}
		// A log holds visitors' addresses and, often, their tokens.
		secret := kind == logFile
		if text := string(data); kind == bodyFile {
			secret = result.RedactSetting("request.body", text) != text
			if err := p.addReferences(text); err != nil {
				return err
			}
		}
		v := p.volume(secret)
		key := fmt.Sprintf("%s-%03d%s", kind, len(p.packed), extensions.FindString(filepath.Base(*file)))
		if err := v.add(key, data, *file); err != nil {
			return err
		}
		p.packed[identity] = path.Join("..", path.Base(v.dir), key)
	}
	*file = p.packed[identity]
	return nil
}

// readFile stops once it has more than an object can hold.
func readFile(name string, compress bool) ([]byte, error) {
	if info, err := os.Stat(name); name == "-" || err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file, so it cannot be copied to the Pods; save it to a file first", name)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxObjectBytes+1))
	if err != nil || !compress || bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		return data, err
	}
	var packed bytes.Buffer
	zipper, rest := gzip.NewWriter(&packed), io.MultiReader(bytes.NewReader(data), file)
	for err == nil && packed.Len() <= maxObjectBytes {
		_, err = io.CopyN(zipper, rest, maxObjectBytes)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	err = zipper.Close()
	return packed.Bytes(), err
}

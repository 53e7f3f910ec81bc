package kube

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"sync"
	"text/template"
)

// Spec is what the pods of one command have in common.
type Spec struct {
	Image       string
	HostNetwork bool
	// Capture runs them as root with NET_RAW, since Kubernetes gives a capability to no other user.
	Capture bool
	// Commands are tried in turn on each node, until the image can run one.
	Commands [][]string
}

// object fills in one of objects.yaml.
type object struct {
	Spec
	Lease      *Lease
	Name, Node string
	Command    []string
}

//go:embed objects.yaml
var objectsText string

var objects = sync.OnceValue(func() *template.Template {
	asJSON := func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	}
	return template.Must(template.New("").Funcs(template.FuncMap{"json": asJSON}).Parse(objectsText))
})

// create makes objects of one kind, and returns their UIDs.
func (k Kubectl) create(ctx context.Context, kind string, all ...object) (string, error) {
	var input bytes.Buffer
	for _, o := range all {
		if err := objects().ExecuteTemplate(&input, kind, o); err != nil {
			return "", err
		}
	}
	// The server checks them anyway, and kubectl would first download every schema.
	uids, err := k.run(ctx, input.Bytes(), "create", "--validate=false", "-f", "-", "-o", "jsonpath={.metadata.uid}")
	return string(bytes.TrimSpace(uids)), err
}

//go:build lab

package lab

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// cluster is a real API server and its controllers. No kubelet takes part:
// a read-only chroot stands in for each container.
type cluster struct {
	control *Host
	kubectl string
}

func newCluster(control *Host) cluster {
	l := control.lab
	dir := l.Dir()
	c := cluster{control, "kubectl --warnings-as-errors --kubeconfig " + dir + "/config"}
	control.Sh("openssl genrsa -out", dir+"/accounts.key 2048")
	control.Serve(2379, "etcd --data-dir etcd --unsafe-no-fsync")
	control.Serve(6443, "kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1",
		"--advertise-address", control.IP, "--cert-dir", dir, "--service-cluster-ip-range 198.51.100.0/24",
		"--token-auth-file", l.File("tokens.csv", l.Token+",admin,1,system:masters\n"), "--service-account-issuer lab",
		"--service-account-key-file", dir+"/accounts.key", "--service-account-signing-key-file", dir+"/accounts.key")
	c.run("config set-cluster lab --server https://127.0.0.1:6443 --certificate-authority", dir+"/apiserver.crt")
	c.run("config set-credentials admin --token", l.Token)
	c.run("config set-context lab --cluster lab --user admin --namespace wireproof")
	c.run("config use-context lab")
	c.await("the API server", func() bool { return control.Start(c.kubectl, "get --raw /readyz").Code() == 0 })
	control.Start("kube-controller-manager --kubeconfig", dir+"/config", "--leader-elect=false --secure-port 0",
		"--controllers daemonset,job,cronjob,endpointslice,serviceaccount")
	return c
}

func (c cluster) run(words ...string) string {
	c.control.lab.Helper()
	return c.control.Sh(c.kubectl, line(words))
}

// await asks seldom, since each kubectl takes much of a processor.
func (c cluster) await(what string, done func() bool) {
	c.control.lab.Helper()
	c.control.lab.Await(what, func() bool { time.Sleep(time.Second / 4); return done() })
}

// get returns one field of what kubectl gets, in its JSONPath.
func (c cluster) get(what, path string) string {
	c.control.lab.Helper()
	return c.run("get", what, "-o", Quote("jsonpath="+path))
}

// pod is the part of a Pod that the cases read.
type pod struct {
	Metadata struct{ Name string }
	Spec     struct {
		Affinity        json.RawMessage
		HostNetwork     bool
		SecurityContext struct{ RunAsUser, RunAsGroup int }
		Volumes         []struct{ EmptyDir struct{ SizeLimit string } }
		Containers      []container
	}
}

type container struct {
	Args []string
	Env  []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef     struct{ FieldPath string }
			SecretKeyRef struct{ Name, Key string }
		}
	}
	Ports []struct {
		Name          string
		ContainerPort int
	}
	VolumeMounts    []struct{ MountPath string }
	ReadinessProbe  struct{ TCPSocket struct{ Port string } }
	LivenessProbe   struct{ HTTPGet struct{ Port, Path string } }
	Resources       struct{ Limits map[string]string }
	SecurityContext struct {
		ReadOnlyRootFilesystem bool
		Capabilities           struct{ Add []string }
	}
}

func (c container) port(name string) int {
	for _, port := range c.Ports {
		if port.Name == name {
			return port.ContainerPort
		}
	}
	return 0
}

// pods lists the pods that kubectl's flags select.
func (c cluster) pods(flags string) []pod {
	var list struct{ Items []pod }
	c.control.lab.Must(json.Unmarshal([]byte(c.run("get pods -o json", flags)), &list))
	return list.Items
}

// awaitPods waits until so many of the selected pods match.
func (c cluster) awaitPods(count int, flags string, matches func(pod) bool) (pods []pod) {
	c.control.lab.Helper()
	c.await(fmt.Sprint(count, " pods ", flags), func() bool {
		pods = Filter(c.pods(flags), matches)
		return len(pods) == count
	})
	return pods
}

// start runs a pod on a host as its image and its spec say: its user, variables, arguments and volume.
// Like a container's log, its output has both streams.
func (c cluster) start(p pod, on *Host, hostsFile string) *Process {
	l := on.lab
	spec, root := p.Spec.Containers[0], l.Dir()
	var variables, references, arguments []string
	for _, v := range spec.Env {
		if secret := v.ValueFrom.SecretKeyRef; secret.Name != "" {
			v.Value = c.run("get secret", secret.Name, "-o", Quote("jsonpath={.data."+secret.Key+"}"), "| base64 -d")
		} else if v.ValueFrom.FieldRef.FieldPath == "spec.nodeName" {
			v.Value = on.Name
		}
		variables = append(variables, Quote(v.Name+"="+v.Value))
		references = append(references, "$("+v.Name+")", v.Value)
	}
	for _, argument := range spec.Args {
		arguments = append(arguments, Quote(strings.NewReplacer(references...).Replace(argument)))
	}
	on.Sh("cd", root, "; mkdir -p usr/bin etc proc data dumps; ln", Binary, "usr/bin; cp", hostsFile, "etc/hosts;",
		"chmod -R a+rX .; mount --bind -o ro", root, root, "; mount -t proc proc", root+"/proc;",
		"mount -t tmpfs -o size="+strings.TrimSuffix(p.Spec.Volumes[0].EmptyDir.SizeLimit, "i"),
		"tmpfs", root+spec.VolumeMounts[0].MountPath)
	user := fmt.Sprintf("--userspec=%d:%d", p.Spec.SecurityContext.RunAsUser, p.Spec.SecurityContext.RunAsGroup)
	return on.Start(slices.Concat([]string{"env -i"}, variables,
		[]string{"/usr/sbin/chroot", user, root, "/usr/bin/wireproof"}, arguments, []string{"2>&1"})...)
}

// runJob runs a Job's pod on the control plane's host.
func (c cluster) runJob(name, hostsFile string) *Process {
	return c.start(c.awaitPods(1, "-l job-name="+name, func(pod) bool { return true })[0], c.control, hostsFile)
}

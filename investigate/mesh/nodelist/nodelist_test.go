package nodelist

import (
	"fmt"
	"strings"
	"testing"
)

func TestLists(t *testing.T) {
	for text, want := range map[string]string{
		"a\n\n# none\nb:7 # spare\n[::1]\n[2001:db8::1]:7": "a b:7 [::1] [2001:db8::1]:7",
		"a zone=x note='row #2'\nb\tzone=y":                "a{note:row #2 zone:x} b{zone:y}",
		"a\nhost\nname":                                    "a host name",
		"node zone=x\nb":                                   "node{zone:x} b",
		"Alpha\nBeta":                                      "Alpha Beta",

		"NAME\na\nb":                                                    "a b",
		"Cluster nodes\n\nHost\n----\na":                                "a",
		"Our hosts, in May\na zone=x":                                   "a{zone:x}",
		"  hosts (2):\n    a\n    b":                                    "a b",
		"Name;IP address;Zone\na;::1;x":                                 "::1{zone:x}",
		"\"host\",\"rack\"\n\"a\",r1\n,":                                "a{rack:r1}",
		"sep=,\nname,ip\n\"a, b\",::1":                                  "::1",
		"host zone\na x":                                                "a{zone:x}",
		"$ kubectl get nodes\nNAME   STATUS   AGE\na      Ready    3d":  "a",
		"NAME   INTERNAL-IP   OS-IMAGE\na      192.0.2.1     Debian 12": "192.0.2.1",

		"host,cpus\na,4\nTotal,4":                    "a",
		"name,ip,cpus\na,::1,4\n\"Grand total\",,4":  "::1",
		"NAME   CPUS\ntotal-1   4\nTOTAL:   4":       "total-1",
		"name,ip\ntotal,192.0.2.1":                   "192.0.2.1",
		"a\ntotal":                                   "a total",
		"```csv\nhost,zone\na,x\n```":                "a{zone:x}",
		"NAME\u00a0\u00a0STATUS\na\u00a0\u00a0Ready": "a",
		"\thost\tzone\n0\ta\tx":                      "a{zone:x}",
		"host\tzone\n\tx":                            `line 2: the column "host" is empty`,

		"; lab\n[web]\nw[08:10]\n[db]\nd-[a:c:2] rack=1\nw09 zone=x": "w08 w09{zone:x} w10 d-a{rack:1} d-c{rack:1}",

		"[db]\nd ansible_host=192.0.2.1 ansible_port=22 db_password=x ansible_become_pass=x": "192.0.2.1#22",
		"[db]\nd\n[web]\nw\n[lab:children]\ndb\n" +
			"[lab:vars]\nansible_user = me\n[all:vars]\nansible_user=all": "me@d all@w",

		"---\nall:\n  vars: {ansible_user: me}\n  children:\n    web:\n      hosts:\n        w[1:2]:\n" +
			"        a: {ansible_host: 192.0.2.1, rack: 4, ports: [1]}": "me@w1 me@w2 me@192.0.2.1{rack:4}",

		"a b\nc":           `line 1: after the host "a", "b" is no KEY=VALUE`,
		"a\nNAME   STATUS": `line 2: after the host "NAME", "STATUS" is no KEY=VALUE`,
		"name,ip\na,":      `line 2: the column "ip" is empty`,
		"w[9:1]":           "line 1: [9:1] is no range of at most 100000 hosts",
		"w[1:999][1:999]":  "line 1: that makes more than 100000 hosts",
		"web:\n  hosts:\n    - a": "it begins as an Ansible inventory in YAML does, but is none: " +
			"line 3: want entries of the form 'name:'",
	} {
		nodes, err := Parse(text)
		var words []string
		for _, n := range nodes {
			labels := strings.NewReplacer("map[]", "", "map[", "{", "]", "}").Replace(fmt.Sprint(n.Labels))
			words = append(words, strings.Trim(n.SSHUser+"@"+n.Host+"#"+n.SSHPort, "@#")+labels)
		}
		if err != nil {
			words = []string{err.Error()}
		}
		if got := strings.Join(words, " "); got != want {
			t.Errorf("%q gave %q, not %q", text, got, want)
		}
	}
}

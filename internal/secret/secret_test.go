package secret

import (
	"strings"
	"testing"
)

func TestALineWithoutSecretsIsShownAsTyped(t *testing.T) {
	for _, line := range []string{
		"kubectl --context=prod -n web exec -i %h -- wireproof connect localhost:%p",
		`ssh -p 2222 -i "my key" -J me@bastion:22 -o StrictHostKeyChecking=no -oPasswordAuthentication=no`,
		"ssh -o 'ProxyCommand=ssh -W %h:%p bastion' -o PreferredAuthentications=publickey ssh://me@vm1:22",
		`KUBECONFIG=secret.go TOKEN="$TOKEN" kubectl --token $T --client-key secret.go`,
		"sshpass -f secret.go ssh -p 2222",
		"socat - TCP:[::1]:80,retry=3 | tee ''; true",
		"unbalanced 'quote",
	} {
		if shown, withheld := Command(line); shown != line || withheld != nil {
			t.Errorf("%s is shown as %s, without %q", line, shown, withheld)
		}
	}
}

func TestSecretsAreWithheld(t *testing.T) {
	for line, want := range map[string]string{
		"KEY=hunter2 nc %h %p":                     "KEY=WITHHELD nc %h %p",
		`env a='hunter2 x' b="y hunter2" nc`:       "env a=WITHHELD b=WITHHELD nc",
		"export KEY=hunter2;nc":                    "export KEY=WITHHELD;nc",
		"KEY=$(echo hunter2) nc":                   "KEY=WITHHELD nc",
		"docker exec -e A=hunter2 --env=B=hunter2": "docker exec -e A=WITHHELD --env=B=WITHHELD",
		"docker exec -eA=hunter2":                  "docker exec -eA=WITHHELD",
		"ssh vm 'cd /; KEY=hunter2 nc'":            "ssh vm 'cd /; KEY=WITHHELD nc'",
		"ssh -o SetEnv=KEY=hunter2":                "ssh -o SetEnv=KEY=WITHHELD",
		"ssh -o 'ProxyCommand KEY=hunter2 nc'":     "ssh -o 'ProxyCommand KEY=WITHHELD'",
		"kubectl --token hunter2 --token=hunter2":  "kubectl --token WITHHELD --token=WITHHELD",
		"sshpass -p hunter2 ssh -p 22":             "sshpass -p WITHHELD ssh -p 22",
		"sshpass -phunter2 ssh -p22":               "sshpass -pWITHHELD ssh -p22",
		"plink -pw hunter2":                        "plink -pw WITHHELD",
		"ncat --proxy-auth me:hunter2":             "ncat --proxy-auth WITHHELD",
		"ws -H 'Authorization: Bearer hunter2'":    "ws -H 'Authorization: WITHHELD'",
		"ws wss://me:hunter2@host/":                "ws wss://me:WITHHELD@host/",
		"ws 'wss://host/?a=b&token=hunter2'":       "ws 'wss://host/?a=b&token=WITHHELD'",
		"socat - PROXY:h,proxyauth=me:hunter2,x":   "socat - PROXY:h,proxyauth=WITHHELD,x",
	} {
		shown, withheld := Command(line)
		if again, _ := Command(shown); shown != want || again != want {
			t.Errorf("%s is shown as %s, and then as %s", line, shown, again)
		}
		if masked := withheld.MaskText(line); strings.Contains(masked, "hunter2") {
			t.Errorf("%q do not cover %s", withheld, masked)
		}
	}
}

func TestMask(t *testing.T) {
	values := Values{"Bearer abc/defghijklmnop", "1", "aaaa"}
	for _, c := range []struct{ data, own, want string }{
		{"<Bearer abc/defghijklmnop>", "", "<************************>"},
		{`"abc\/defghijklmnop"`, "", `"abc\**************"`},
		{"cut: abc/defgh", "", "cut:**********"},
		{"aaaaa1", "", "*****1"},
		{"xaaaa", "aaaax", "xaaaa"},
	} {
		data := []byte(c.data)
		got, found := values.Mask(data, []byte(c.own))
		if string(got) != c.want || found != (c.want != c.data) || string(data) != c.data {
			t.Errorf("%s became %s (%v)", c.data, got, found)
		}
	}
}

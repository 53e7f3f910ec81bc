package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"wireproof/cmd"
	"wireproof/internal/packet"
	"wireproof/internal/packet/packettest"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```(?:sh|console)\n(.*?)^```")
	shellWord  = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
	// exampleLine is a line from its wireproof command on, without a comment or a final &.
	exampleLine = regexp.MustCompile(`(?m)^ *(?:\$ |sudo -E |.*? \| )??(?:\./)?(wireproof [a-z].*?)(?: +[#&].*)?$`)
)

// manualPages returns the text of each page by its path.
func manualPages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../README.md", "../CHANGELOG.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[filepath.Clean(path)] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return pages
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := manualPages(t)
	link, heading := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	anchor := strings.NewReplacer(" ", "-", "`", "", ",", "", "'", "")
	for path, text := range pages {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			isLinked := func(title []string) bool { return anchor.Replace(strings.ToLower(title[1])) == match[2] }
			_, err := os.Stat(target)
			titles := heading.FindAllStringSubmatch(pages[target], -1)
			if err != nil || match[2] != "" && !slices.ContainsFunc(titles, isLinked) {
				t.Errorf("%s: %s leads nowhere", path, match[0])
			}
		}
	}
}

// example is one wireproof command of a line.
type example struct {
	args    []string
	command *cobra.Command
}

// parseExamples checks each wireproof command of a pipeline against the real flags.
func parseExamples(t *testing.T, line string) (examples []example) {
	t.Helper()
	line, _, _ = strings.Cut(line, " > ")
	for stage := range strings.SplitSeq(line, " | ") {
		words := shellWord.FindAllString(stage, -1)
		for i := range words {
			words[i] = strings.Trim(words[i], `'"`)
		}
		if words[0] != "wireproof" {
			continue
		}
		command, rest, err := cmd.Manual().Find(words[1:])
		if err == nil {
			err = command.ParseFlags(rest)
		}
		if err == nil {
			err = command.ValidateArgs(command.Flags().Args())
		}
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		examples = append(examples, example{words[1:], command})
	}
	return examples
}

func TestHelpExamplesParse(t *testing.T) {
	t.Parallel()
	for _, command := range cmd.Manual().Commands() {
		lines := exampleLine.FindAllStringSubmatch(command.Example, -1)
		if command.HasExample() && len(lines) == 0 {
			t.Errorf("no command in the examples of %s", command.Name())
		}
		for _, match := range lines {
			parseExamples(t, match[1])
		}
	}
}

// TestManualCommandsRun runs each page's commands in order, with loopback receivers for its hosts.
// Those that need root, ssh or another host are only parsed.
func TestManualCommandsRun(t *testing.T) {
	t.Parallel()
	for path, text := range manualPages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			_, addresses := meshReceivers(t, 6)
			site, ran := newExampleSite(t, addresses), 0
			for _, block := range shellBlock.FindAllStringSubmatch(text, -1) {
				for _, match := range exampleLine.FindAllStringSubmatch(block[1], -1) {
					if examples := parseExamples(t, match[1]); !slices.ContainsFunc(examples, site.cannotRun) {
						site.run(examples)
						ran++
					}
				}
			}
			if filepath.Base(path) == "guide.md" && ran < 15 {
				t.Errorf("only %d commands ran", ran)
			}
		})
	}
}

// exampleSite has the hosts and the files that the manual names.
type exampleSite struct {
	t     *testing.T
	dir   string
	hosts map[string]string
}

// injectAddress is where the manual's inject listens.
const injectAddress = "localhost:20166"

func newExampleSite(t *testing.T, addresses []string) *exampleSite {
	hosts := map[string]string{"localhost": addresses[0], ":9165": "127.0.0.1:0"}
	for i, address := range addresses {
		hosts["vm"+string(rune('1'+i))] = address
	}
	sent, received := diffHalves(1)
	segments := packettest.Segments(packettest.Flow(packet.TCP, "10.0.0.1:40000", "10.0.0.2:80"), 1, sent[:5000], 1000)
	damaged := slices.Insert(slices.Clone(segments), 2, segments[2].Flipped(32))
	site := &exampleSite{t, folderOf(t, map[string]string{
		"nodes.txt": strings.Join(addresses[:4], "\n"),
		"sent.bin":  string(sent), "received.bin": string(received),
		"photos/a.jpg": string(sent), "backup/a.jpg": string(received),
		"client.pcap": string(packettest.File{}.Bytes(t, segments)),
		"server.pcap": string(packettest.File{}.Bytes(t, damaged)),
		"mesh.log":    diffVerdict("run", "intact"),
	}), hosts}
	// This leaves the dumps of a path that stays bad.
	_, hosts[injectAddress] = listen(t, "inject", addresses[0], "--kind", "bitflip")
	site.run(parseExamples(t, "wireproof send "+injectAddress))
	return site
}

func (e example) readsFiles() bool { return strings.Contains(e.command.Use, "FILE") }

// cannotRun keeps the test away from the hosts and clusters of whoever runs it.
func (s *exampleSite) cannotRun(e example) bool {
	flags := e.command.Flags()
	elsewhere := []string{
		"ssh", "ssh-command", "kube", "kube-command", "kube-image", "proxy-command", "dns", "capture", "listen",
	}
	return slices.ContainsFunc(elsewhere, flags.Changed) || flags.Changed("udp") && runtime.GOOS != "linux" ||
		!e.readsFiles() && slices.ContainsFunc(flags.Args(), func(host string) bool { return s.hosts[host] == "" })
}

// run runs a pipeline. Only diff's files and the injected paths are damaged.
func (s *exampleSite) run(pipeline []example) {
	// This stands for a log that another program pipes in.
	input := diffVerdict("run", "intact")
	for _, e := range pipeline {
		args, flags, code := slices.Clone(e.args), e.command.Flags(), 0
		for i, word := range args {
			if address := s.hosts[word]; address != "" {
				args[i] = address
			}
		}
		switch name := e.command.Name(); {
		case name == "receive" || name == "inject":
			if _, address := listen(s.t, args...); name == "inject" {
				s.hosts[injectAddress] = address
			}
			continue
		case name == "diff" || slices.Contains(args, "wireproof-dumps") && !flags.Changed("dry-run") ||
			flags.Changed("inject") || slices.Contains(e.args, injectAddress):
			code = 1
		}
		if flags.Lookup("bytes") != nil {
			args = append(args, "-n", "1M")
		}
		p := command(s.t, args...)
		p.Dir, p.Stdin = s.dir, strings.NewReader(input)
		if p.start(); e.command.Name() == "watch" {
			until(s.t, "the first round", func() bool { return strings.Contains(p.stdout.String(), "found no damage") })
			p.kill()
			continue
		}
		input = p.exits(code).stdout.String()
	}
}

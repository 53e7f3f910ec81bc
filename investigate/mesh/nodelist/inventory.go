package nodelist

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"wireproof/internal/event"
	"wireproof/internal/lazy"
)

// maxHosts bounds what ranges such as web[01:50] expand to.
const maxHosts = 100_000

var (
	yamlOpening = lazy.Regexp(`^(---|[\w-]+:)$`)
	section     = lazy.Regexp(`^\[([^\]:\s]+)(?::(vars|children))?\]\s*([#;].*)?$`)
	hostRange   = lazy.Regexp(`\[(\d+|[a-z]):(\d+|[a-z])(?::([1-9]\d{0,4}))?\]`)
	// Labels are printed in tickets, and an inventory's variables may be credentials.
	notALabel = lazy.Regexp(`(?i)^ansible_|pass(w|phrase|$)|pwd|secret|token|credential|(_|api)key`)
)

type variables map[string]string

// inventory is hosts in groups. A plain list is one whose hosts are in no group.
type inventory struct {
	hosts  []*host
	byName map[string]*host
	groups map[string]*group
}

type host struct {
	line   int
	name   string
	vars   variables
	groups []*group
}

type group struct {
	vars    variables
	parents []*group
}

func newInventory() *inventory {
	return &inventory{byName: map[string]*host{}, groups: map[string]*group{}}
}

func (inv *inventory) group(name string) *group {
	if inv.groups[name] == nil {
		inv.groups[name] = &group{vars: variables{}}
	}
	return inv.groups[name]
}

// add takes a host, or a pattern with ranges. A host may be in several groups.
func (inv *inventory) add(line int, pattern string, vars variables, in *group) error {
	if at := hostRange().FindStringSubmatchIndex(pattern); at != nil {
		values, err := expand(hostRange().FindStringSubmatch(pattern))
		for i := 0; i < len(values) && err == nil; i++ {
			err = inv.add(line, pattern[:at[0]]+values[i]+pattern[at[1]:], vars, in)
		}
		return err
	}
	h := inv.byName[pattern]
	if h == nil {
		h = &host{line: line, name: pattern, vars: variables{}}
		inv.hosts, inv.byName[pattern] = append(inv.hosts, h), h
	}
	if len(inv.hosts) > maxHosts {
		return fmt.Errorf("that makes more than %d hosts", maxHosts)
	}
	maps.Copy(h.vars, vars)
	h.groups = append(h.groups, in)
	return nil
}

// expand lists the values of a match of hostRange. Numbers keep the width of the first.
func expand(match []string) (values []string, err error) {
	first, errFirst := strconv.Atoi(match[1])
	last, errLast := strconv.Atoi(match[2])
	step, _ := strconv.Atoi(cmp.Or(match[3], "1"))
	format := "%0" + strconv.Itoa(len(match[1])) + "d"
	if errFirst != nil && errLast != nil && len(match[1]+match[2]) == 2 {
		first, last, format = int(match[1][0]), int(match[2][0]), "%c"
	} else if errFirst != nil || errLast != nil {
		last = -1
	}
	if last < first || last-first > maxHosts {
		return nil, fmt.Errorf("%s is no range of at most %d hosts", match[0], maxHosts)
	}
	for i := 0; i <= last-first; i += step {
		values = append(values, fmt.Sprintf(format, first+i))
	}
	return values, nil
}

func (inv *inventory) nodes() (nodes []Node) {
	for _, h := range inv.hosts {
		node := Node{
			Line: h.line, Host: cmp.Or(h.vars["ansible_host"], h.vars["ansible_ssh_host"], h.name),
			SSHUser: inv.lookUp(h, "ansible_user"), SSHPort: inv.lookUp(h, "ansible_port"),
			Labels: event.Labels(h.vars),
		}
		maps.DeleteFunc(node.Labels, func(key, _ string) bool { return notALabel().MatchString(key) })
		nodes = append(nodes, node)
	}
	return nodes
}

// lookUp finds a variable at a host, or else in the nearest of its groups.
func (inv *inventory) lookUp(h *host, key string) string {
	value, queue := h.vars[key], slices.Clone(h.groups)
	for i := 0; i < len(queue) && value == ""; i++ {
		value = queue[i].vars[key]
		for _, parent := range queue[i].parents {
			if !slices.Contains(queue, parent) {
				queue = append(queue, parent)
			}
		}
	}
	return cmp.Or(value, inv.group("all").vars[key])
}

// parseLines reads lines of HOST KEY=VALUE..., and the sections that Ansible's INI form puts them in.
func parseLines(rows []row) ([]Node, error) {
	inv := newInventory()
	current, kind := inv.group("ungrouped"), ""
	for _, r := range rows {
		_, notAddress := netip.ParseAddr(strings.Trim(r.text, "[]"))
		if match := section().FindStringSubmatch(r.text); match != nil && notAddress != nil {
			current, kind = inv.group(match[1]), match[2]
			continue
		}
		switch kind {
		case "vars":
			key, value, _ := strings.Cut(r.text, "=")
			current.vars[unquoted(key)] = unquoted(value)
		case "children":
			child := inv.group(strings.Fields(r.text)[0])
			child.parents = append(child.parents, current)
		default:
			pattern, vars, err := splitLine(r.text)
			if err == nil {
				err = inv.add(r.line, pattern, vars, current)
			}
			if err != nil {
				return nil, Advise(r.line, err)
			}
		}
	}
	return inv.nodes(), nil
}

// yamlGroup is a group in Ansible's YAML form. Its mappings are nodes, which keep their order and their lines.
type yamlGroup struct{ Hosts, Vars, Children yaml.Node }

func parseYAML(text string) ([]Node, error) {
	var document yaml.Node
	inv := newInventory()
	err := yaml.Unmarshal([]byte(text), &document)
	if err == nil && len(document.Content) > 0 {
		err = inv.addYAML(document.Content[0], inv.group("all"))
	}
	if err != nil {
		return nil, fmt.Errorf("it begins as an Ansible inventory in YAML does, but is none: %w", err)
	}
	return inv.nodes(), nil
}

func (inv *inventory) addYAML(groups *yaml.Node, parent *group) error {
	return eachEntry(groups, func(name, value *yaml.Node) error {
		var spec yamlGroup
		if value.Kind == yaml.AliasNode {
			return fmt.Errorf("line %d: a group is an alias", value.Line)
		} else if err := value.Decode(&spec); err != nil {
			return err
		}
		g := inv.group(name.Value)
		g.parents = append(g.parents, parent)
		maps.Copy(g.vars, scalars(&spec.Vars))
		err := eachEntry(&spec.Hosts, func(pattern, vars *yaml.Node) error {
			return inv.add(pattern.Line, pattern.Value, scalars(vars), g)
		})
		return cmp.Or(err, inv.addYAML(&spec.Children, g))
	})
}

// eachEntry visits a mapping, which may be empty.
func eachEntry(mapping *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if mapping.Kind != yaml.MappingNode && !mapping.IsZero() && mapping.ShortTag() != "!!null" {
		return fmt.Errorf("line %d: want entries of the form 'name:'", mapping.Line)
	}
	for entry := range slices.Chunk(mapping.Content, 2) {
		if err := visit(entry[0], entry[1]); err != nil {
			return err
		}
	}
	return nil
}

// scalars leaves out the variables that are lists, mappings or encrypted.
func scalars(mapping *yaml.Node) variables {
	var all map[string]yaml.Node
	_ = mapping.Decode(&all) // what is no mapping has no variables
	vars := variables{}
	for key, value := range all {
		if value.Kind == yaml.ScalarNode && value.Tag != "!vault" {
			vars[key] = value.Value
		}
	}
	return vars
}

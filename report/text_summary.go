package report

import "wireproof/internal/event"

// The longest lists that a terminal gets. JSON and HTML have the rest.
const (
	maxTextItems = 10
	maxTextHosts = 2
)

func (p *printer) summary(s *event.Summary) {
	p.gap()
	p.wrap("", paintOf(s.Verdict), string(s.Verdict)+": "+headline(s))
	urgent := unsettledRemark(s)
	if urgent.Text != "" {
		p.wrap("", plain, urgent.Text)
		p.command(urgent.Command)
		p.gap()
	}
	p.rows(figures(s))
	p.list(list{"Suspects", suspectLines(s)})
	if isMesh(s.Pairs) {
		p.matrix(s)
		p.list(list{"Corrupt pairs", pairLines(corruptPairs(s), maxTextItems)})
	}
	for _, l := range lists(s, maxTextItems) {
		p.list(l)
	}
	if s.Verdict != event.Intact && s.Injected == "" {
		p.hosts(hostsOfInterest(s))
	}
	for _, remark := range remarks(s) {
		if remark != urgent {
			p.remark(remark)
		}
	}
}

func (p *printer) remark(r Remark) {
	p.paragraph(r.Text)
	if r.Command != "" {
		p.command(r.Command)
	}
}

func (p *printer) list(l list) {
	if len(l.Items) > 0 {
		p.heading(l.Title + ":")
		p.bullets(l.Items, maxTextItems)
	}
}

// hosts leaves the long lists of offloads to the dump and the page.
func (p *printer) hosts(hosts []event.Host) {
	hosts, _ = some(hosts, maxTextHosts)
	for i := range hosts {
		if rows := hostRows(hosts[i], false); len(rows) > 0 {
			p.heading("Host " + nodeText(hosts[i].Node) + ":")
			p.rows(rows)
		}
	}
}

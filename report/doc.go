// Package report renders events for people and programs.
//
// Each view is a function from events to the blocks of package doc, which lays them out as text or as a
// page. Console prints the short views as events happen. Write renders a ledger.Report, which is what
// events add up to, in full. Long prose is in prose.tmpl and ticket.tmpl.
package report

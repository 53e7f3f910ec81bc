// Package report renders events for people and programs.
//
// Console prints events as they happen. Write renders a ledger.Report, which is what events add up to, as text,
// JSON, JUnit or HTML. The formats only lay out: what they say comes from these functions, so that a new fact is
// added once.
//
//	headline, figures   words.go          the first line, and the rows below it
//	suspectLines        suspects.go       the suspects
//	lists               pairs.go          every other list of a summary
//	remarks             remarks.go        the paragraphs on what a result means
//	mismatchFacts       text_mismatch.go  the rows of one mismatch
//	ticket              ticket.go         the paragraph to paste
package report

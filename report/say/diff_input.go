package say

import (
	"fmt"

	"wireproof/internal/phrase"
)

// Notes on how the inputs of diff were read.
const (
	SameOffsetsCompared = "The inputs show different parts, so only the offsets that both hold are compared."
	DifferAsText        = "The files differ as text, but spell the same bytes. --from binary compares the text."
	OnlyDifferences     = "The paste shows only the bytes at and near the differences. The others are unknown."
	LeftIsOriginal      = "The left side is taken as the original."
	PasteIsCut          = "The paste stops before its end, so there may be more damage."
	FoldedRows          = "The paste folds equal rows away. They are taken to repeat the row above, " +
		"which may widen a range."
	EndsInsideDamage = "The paste ends inside the damage, so there may be more, and a loss may be part of a move."
)

// Notes on which half of a Java exception is the original.
const (
	LogHasNoHashes    = "The original is unconfirmed: the log has no hashes, so the first half is taken for it."
	FirstHalfMatches  = "The second half is the changed one: the first half matches the hash that was read."
	SecondHalfMatches = "The first half is the changed one: the second half matches the hash that was read."
	NoHalfMatches     = "The original is unconfirmed: neither half matches the hash that was read, " +
		"so the hash or both halves changed. The second half is taken for it."
	NoHashMatches = "The original is unconfirmed: neither half matches either hash, " +
		"so the log may be incomplete or altered. The second half is taken for it."
	HalfCutShort = "The log cuts one half short, so only the bytes that both hold are compared."
)

// HashedAddresses is a clause about a dump, to follow its name.
const HashedAddresses = "has hashed addresses, so its rows are taken to follow one another"

// HasAddresses is another such clause, given the first address in hex.
func HasAddresses(first []byte) string {
	return fmt.Sprintf("has addresses, and offsets count from the first, 0x%s", first)
}

// ColumnDisagrees is another, for a row whose column of text does not match its values.
func ColumnDisagrees(line int) string {
	return fmt.Sprintf("has text on line %d that does not match the values, which were used", line)
}

// Extracted notes where --extract put the halves.
func Extracted(paths [2]string) string {
	return fmt.Sprintf("The halves are in %s and %s.", paths[0], paths[1])
}

// EventTorn names an event that could not be read.
func EventTorn(line int, input string) string {
	return fmt.Sprintf("the event on line %d of %s is cut off or damaged", line, input)
}

// DifferentStarts notes that two dumps are compared in spite of their offsets.
func DifferentStarts(original, changed int64) string {
	return fmt.Sprintf("The dumps start at different offsets, %#x and %#x. "+
		"They are compared from their first bytes, and offsets count as in the original.", original, changed)
}

// EndUnmarked notes that a loss at the end may be one in copying.
func EndUnmarked(name string) string {
	return name + " is the shorter, and its format does not mark the end: check that it was copied whole."
}

// Excerpts notes which of the inputs do not show their end, and how many bytes each holds.
func Excerpts(names []string, original, changed int) string {
	text := names[0] + " does not show its end, so it may be an excerpt"
	if len(names) > 1 {
		text = "Neither input shows its end, so both may be excerpts"
	}
	text += ": only the bytes that both hold are compared."
	if original != changed {
		text += fmt.Sprintf(" The original shows %s and the changed half %s: if those are whole, their lengths differ.",
			phrase.Counted(original, "byte"), phrase.Grouped(changed))
	}
	return text
}

// ShorterFile passes on what cmp says of a file that ended first.
func ShorterFile(message string) string {
	return fmt.Sprintf("The files also differ in length, since the paste says %q.", message)
}

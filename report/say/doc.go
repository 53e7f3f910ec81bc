// Package say holds the sentences that commands store in their events, a file for each area.
package say

// Manual writes wireproof's man pages and shell completions below a directory.
// It is a program of its own so that wireproof need not carry a Markdown parser.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"wireproof/cmd"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	if err := errors.Join(
		writeCompletions(filepath.Join(os.Args[1], "completions")),
		writePages(filepath.Join(os.Args[1], "man")),
	); err != nil {
		log.Fatal(err)
	}
}

func writeCompletions(dir string) error {
	root := cmd.Manual()
	return errors.Join(os.MkdirAll(dir, 0o755),
		root.GenBashCompletionFileV2(filepath.Join(dir, "wireproof.bash"), true),
		root.GenZshCompletionFile(filepath.Join(dir, "_wireproof")),
		root.GenFishCompletionFile(filepath.Join(dir, "wireproof.fish"), true),
		root.GenPowerShellCompletionFileWithDesc(filepath.Join(dir, "wireproof.ps1")))
}

func writePages(dir string) error {
	root := cmd.Manual()
	root.DisableAutoGenTag = true
	quote(root)
	header := &doc.GenManHeader{Section: "1", Source: "wireproof", Manual: "wireproof manual"}
	return errors.Join(os.MkdirAll(dir, 0o755), doc.GenManTree(root, header, dir))
}

// markdown keeps help text, which is plain, from being read as markup.
var markdown = strings.NewReplacer(`\`, `\\`, "<", `\<`, "*", `\*`, "_", `\_`, "[", `\[`, "`", "")

func quote(command *cobra.Command) {
	command.Use, command.Long = markdown.Replace(command.Use), quoteParagraphs(command.Long)
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// An indented line is an item of a list, which Markdown's two spaces break before.
		flag.Usage = strings.ReplaceAll(markdown.Replace(flag.Usage), "\n ", "  \n ")
	})
	for _, child := range command.Commands() {
		quote(child)
	}
}

// quoteParagraphs keeps the layout of those that have indented lines.
func quoteParagraphs(text string) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		paragraphs[i] = markdown.Replace(paragraph)
		if strings.Contains("\n"+paragraph, "\n ") {
			paragraphs[i] = "```\n" + paragraph + "\n```"
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

package cmd

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wireproof/internal/settings"
)

// inputFlags name files that a command reads, and outputFlags those that it writes.
var (
	inputFlags  = []string{"payload-file", "token-file", "cacert", "nodes", "ssh-binary"}
	outputFlags = []string{"log", "report", "html"}
)

// usedFile is a regular file that a command reads or writes. Its role completes "would overwrite".
type usedFile struct {
	role string
	info os.FileInfo
}

// checkFiles refuses an output that is also an input or another output, by whatever name.
func checkFiles(command *cobra.Command, args []string, stdin *os.File) error {
	used := inputsOf(command, args, stdin)
	for _, flag := range outputFlags {
		for _, output := range filesAt("the file of --"+flag, valuesOf(command.Flags(), flag)...) {
			at := slices.IndexFunc(used, func(f usedFile) bool { return os.SameFile(f.info, output.info) })
			switch {
			case at < 0:
				used = append(used, output)
			case flag == "log":
				return fmt.Errorf("--log would append to %s", used[at].role)
			default:
				return fmt.Errorf("--%s would overwrite %s", flag, used[at].role)
			}
		}
	}
	return nil
}

func inputsOf(command *cobra.Command, args []string, stdin *os.File) (inputs []usedFile) {
	if info, err := stdin.Stat(); err == nil && info.Mode().IsRegular() {
		inputs = append(inputs, usedFile{"the input on standard input", info})
	}
	for _, flag := range inputFlags {
		inputs = append(inputs, filesAt("the file of --"+flag, valuesOf(command.Flags(), flag)...)...)
	}
	for _, text := range valuesOf(command.Flags(), "overlay") {
		if overlay, err := settings.ParseOverlay(text); err == nil {
			path := overlay.Apply(settings.Default()).PayloadFile
			inputs = append(inputs, filesAt("the payload file of --overlay", path)...)
		}
	}
	// The usage line says whether the arguments are files.
	if strings.Contains(command.Use, "FILE") {
		for _, path := range args {
			inputs = append(inputs, filesAt("the input "+path, path)...)
		}
	}
	return inputs
}

// filesAt leaves out what does not exist yet, and devices such as /dev/null, which lose nothing.
func filesAt(role string, paths ...string) (files []usedFile) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			files = append(files, usedFile{role, info})
		}
	}
	return files
}

// valuesOf is empty for a flag that the command lacks.
func valuesOf(flags *pflag.FlagSet, name string) []string {
	flag := flags.Lookup(name)
	if flag == nil {
		return nil
	} else if list, repeats := flag.Value.(pflag.SliceValue); repeats {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

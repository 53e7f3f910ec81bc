package cmd

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"wireproof/report"
)

// reportFile is --report, for the commands that run tests.
type reportFile struct {
	path string
	file *report.File
}

func (r *reportFile) bind(flags *pflag.FlagSet) {
	flags.StringVar(&r.path, "report", "", "also write a report to `FILE`: .html, .xml (JUnit), .json or .txt")
}

func (r *reportFile) open(out *output) (err error) {
	if r.path == "" {
		return nil
	}
	if out.isLog(r.path) {
		return errors.New("--report would overwrite the file of --log")
	}
	r.file, err = report.Create(r.path)
	if err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	out.add(r.file)
	return nil
}

func (r *reportFile) write() error {
	if r.file == nil {
		return nil
	}
	if err := r.file.Close(); err != nil {
		return fmt.Errorf("--report: %w", err)
	}
	return nil
}

package csvfile

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// ErrAmbiguous is a number such as 1.250 between semicolons, which go with decimal commas.
var ErrAmbiguous = errors.New("its point may mark thousands or decimals: save the file with no thousands separator, or with decimal commas")

var (
	grouped      = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	decimalPoint = regexp.MustCompile(`(?m)(^|;)[ "]*((0|\d{4,})\.\d+|\d+\.(\d\d?|\d{4,}))[ "\r]*(;|$)`)
)

// Grouped reports whether text may be a whole number with a thousands separator.
func Grouped(text string) bool { return grouped.MatchString(text) }

// Number reads a field of a line with the given separator. With [ErrAmbiguous] it
// returns the value that a decimal point gives.
func Number(text string, comma rune) (float64, error) {
	if comma != ';' {
		return strconv.ParseFloat(text, 64)
	}
	x, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	if strings.Contains(text, ".") && Grouped(text) {
		err = ErrAmbiguous
	}
	return x, err
}

// Number is the function [Number], with the rest of the table to settle a doubt.
func (r *Reader) Number(text string) (float64, error) {
	x, err := Number(text, r.Comma)
	if errors.Is(err, ErrAmbiguous) && r.points() {
		err = nil
	}
	return x, err
}

package accesslog

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that --time-zone works where the system has no zones
)

// A moment is a time as a log wrote it.
type moment struct {
	nanos    int64         // since 1970, or since any start if it is an offset
	zone     time.Duration // east of UTC
	precise  bool          // it was written with a fraction
	zoneless bool          // no zone was written or given, so it is read as UTC
	offset   bool          // it has no date
	bare     bool          // an offset whose unit was not named
}

// A time outside these years is a placeholder, or was cut off.
const firstYear, lastYear = 1990, 2199

var (
	errNoSeconds = errors.New("its time has no seconds, as when a spreadsheet saves it; export it again with them")
	errCutOff    = errors.New("its time is cut off")
	errZoneName  = errors.New("its time ends in something other than a zone such as Z, UTC or +01:00")
)

// A timeReader reads the times of one file, and holds them to one way of writing
// dates and numbers. It remembers the last date and zone, which seldom change.
type timeReader struct {
	location *time.Location // nil if none was given
	order    string         // dmy, mdy, or empty until a date settles it
	given    bool           // order is the user's
	mark     byte           // the decimal mark, once a number settles it
	usual    byte           // the one that goes with the table's separator

	dateText, suffixText []byte
	midnight             int64 // as UTC
	suffix               suffix
	lastClock            int64
	hasClock             bool
	unended              []byte // the last line, if no line break shows that it is whole
}

// A suffix is what follows a time of day.
type suffix struct {
	half  byte // 'A' or 'P' on a 12-hour clock
	zoned bool
	zone  time.Duration
}

func newTimeReader(o Options) (timeReader, error) {
	t := timeReader{usual: '.'}
	switch order := fold(o.DateOrder); order {
	case "":
	case "dmy", "dayfirst", "ddmmyyyy":
		t.order, t.given = "dmy", true
	case "mdy", "monthfirst", "mmddyyyy":
		t.order, t.given = "mdy", true
	default:
		return t, fmt.Errorf("--date-order: %.32q is not an order; choose dmy or mdy", o.DateOrder)
	}
	name := strings.TrimSpace(o.Zone)
	if name == "" {
		return t, nil
	}
	if s, ok := parseSuffix(name); ok && s.zoned {
		t.location = time.FixedZone(name, int(s.zone.Seconds()))
		return t, nil
	}
	var err error
	if t.location, err = time.LoadLocation(name); err != nil {
		return t, fmt.Errorf("--time-zone: %.64q is not a zone; write it like UTC, +01:00 or Europe/Paris", o.Zone)
	}
	return t, nil
}

// read takes the unit that a column's name gives to numbers, or 0.
func (t *timeReader) read(text []byte, unit time.Duration) (moment, error) {
	text = bytes.TrimSpace(text)
	if len(text) > 2 && text[0] == '[' && text[len(text)-1] == ']' {
		text = text[1 : len(text)-1]
	}
	if len(text) > 80 {
		return moment{}, errTime
	}
	if bytes.IndexByte(text, ':') < 0 {
		return t.readNumber(text, unit)
	}
	date, clock, rest, found := cutClock(text)
	if !found {
		if withoutSeconds.Match(text) {
			return moment{}, errNoSeconds
		}
		return moment{}, errTime
	}
	var m moment
	if m.precise = len(rest) > 1 && (rest[0] == '.' || rest[0] == ',') && isDigit(rest[1]); m.precise {
		rest = rest[1:]
		for place := second / 10; len(rest) > 0 && isDigit(rest[0]); place, rest = place/10, rest[1:] {
			clock += place * int64(rest[0]-'0')
		}
	}
	if !bytes.Equal(rest, t.suffixText) {
		if bytes.HasSuffix(t.unended, text) && bytes.HasPrefix(t.suffixText, rest) { // +01:00 cut to +0 is a zone too
			return moment{}, errCutOff
		}
		s, ok := parseSuffix(string(rest))
		if !ok {
			return moment{}, errZoneName
		}
		t.suffix, t.suffixText = s, append(t.suffixText[:0], rest...)
	}
	const halfDay = int64(12 * time.Hour)
	if t.suffix.half != 0 {
		if clock %= halfDay; t.suffix.half == 'P' {
			clock += halfDay
		}
	}
	if len(date) == 0 {
		if t.hasClock && max(t.lastClock-clock, clock-t.lastClock) > halfDay || t.suffix.zoned {
			return moment{}, refuse("the times have no dates, and pass midnight or have zones; add the dates")
		}
		t.hasClock, t.lastClock, m.nanos, m.offset = true, clock, clock, true
		return m, nil
	}
	if !bytes.Equal(date, t.dateText) {
		midnight, err := t.readDate(string(date))
		if err != nil {
			return moment{}, err
		}
		t.midnight, t.dateText = midnight, append(t.dateText[:0], date...)
	}
	m.nanos, m.zone, m.zoneless = t.midnight+clock, t.suffix.zone, !t.suffix.zoned && t.location == nil
	if !t.suffix.zoned && t.location != nil {
		var err error
		if m.zone, err = zoneAt(time.Unix(0, m.nanos), t.location); err != nil {
			return moment{}, err
		}
	}
	m.nanos -= int64(m.zone)
	return m, nil
}

// zoneAt finds the offset at which a location's clocks show a time.
func zoneAt(shown time.Time, location *time.Location) (time.Duration, error) {
	offset := func(at time.Time) time.Duration {
		_, seconds := at.In(location).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offset(shown.Add(-24*time.Hour)), offset(shown.Add(24*time.Hour))
	if before == after {
		return before, nil
	}
	fitsBefore, fitsAfter := offset(shown.Add(-before)) == before, offset(shown.Add(-after)) == after
	switch {
	case fitsBefore == fitsAfter:
		return 0, refuse("clocks in %s showed this time twice or never, as they were changed; give --time-zone as an offset, such as +01:00", location)
	case fitsBefore:
		return before, nil
	}
	return after, nil
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// cutClock finds h:mm:ss, though Apache puts a colon before it too.
func cutClock(text []byte) (date []byte, nanos int64, rest []byte, found bool) {
	for i := 1; i+6 <= len(text); i++ {
		if text[i] != ':' || text[i+3] != ':' || !isDigit(text[i-1]) {
			continue
		}
		start, hour := i-1, int64(text[i-1]-'0')
		if start > 0 && isDigit(text[start-1]) {
			start--
			hour += 10 * int64(text[start]-'0')
		}
		if start > 0 && isDigit(text[start-1]) {
			continue
		}
		m1, m2, s1, s2 := int64(text[i+1]-'0'), int64(text[i+2]-'0'), int64(text[i+4]-'0'), int64(text[i+5]-'0')
		found = hour < 24 && m1 < 6 && m2 <= 9 && s2 <= 9 && 10*s1+s2 <= 60 // a leap second
		return text[:start], (hour*3600 + (10*m1+m2)*60 + 10*s1 + s2) * second, text[i+6:], found
	}
	return nil, 0, nil, false
}

// Abbreviations such as CST name several zones, so they pass only after an offset.
var suffixPattern = regexp.MustCompile(`^[\s\pZ]*(?:([AP])\.?M\.?)?\s*(Z|UTC|GMT)?\s*(?:([+-])(\d\d?):?([0-5]\d)?(?: [A-Z]{3,5}|\[[\w/+-]+\])?)?$`)

func parseSuffix(text string) (suffix, bool) {
	found := suffixPattern.FindStringSubmatch(strings.ToUpper(text))
	if found == nil {
		return suffix{}, false
	}
	hours, _ := strconv.Atoi(found[4])
	minutes, _ := strconv.Atoi(found[5])
	s := suffix{zoned: found[2] != "" || found[3] != "", zone: time.Duration(hours*60+minutes) * time.Minute}
	if found[3] == "-" {
		s.zone = -s.zone
	}
	if found[1] != "" {
		s.half = found[1][0]
	}
	return s, hours <= 14
}

var (
	dateSeparators = strings.NewReplacer("/", " ", "-", " ", ".", " ", ",", " ")
	dateLayouts    = []string{"2006 1 2", "2 Jan 2006", "Jan 2 2006", "2 January 2006", "January 2 2006", "Mon 2 Jan 2006", "Monday January 2 2006", "2006 Jan 2", "20060102"}
	yearLast       = regexp.MustCompile(`^(\d\d?) (\d\d?) (\d\d|\d{4})$`)
)

func (t *timeReader) readDate(text string) (midnight int64, err error) {
	text = strings.Join(strings.Fields(dateSeparators.Replace(strings.TrimRight(text, " :Tt@_"))), " ")
	if found := yearLast.FindStringSubmatch(text); found != nil {
		if text, err = t.putYearFirst(found[1], found[2], found[3]); err != nil {
			return 0, err
		}
	}
	for _, layout := range dateLayouts {
		if date, err := time.Parse(layout, text); err == nil && date.Year() >= firstYear && date.Year() <= lastYear {
			return date.UnixNano(), nil
		}
	}
	return 0, errTime
}

// putYearFirst goes by the user's order, or by a date above that can be read only one way.
func (t *timeReader) putYearFirst(first, middle, year string) (string, error) {
	const cure = "say which with --date-order dmy or --date-order mdy"
	a, _ := strconv.Atoi(first)
	b, _ := strconv.Atoi(middle)
	only := ""
	switch {
	case len(year) == 2 && !t.given:
		return "", refuse("the date is ambiguous: its year has two digits, and its day or its month may come first; %s", cure)
	case a > 12 && b > 12:
		return "", errTime
	case a > 12:
		only = "dmy"
	case b > 12:
		only = "mdy"
	case a != b && t.order == "":
		return "", refuse("the date is ambiguous: its day or its month may come first; %s", cure)
	}
	switch {
	case t.order == "":
		t.order = only
	case only != "" && only != t.order && t.given:
		return "", refuse("the date cannot be read as --date-order %s; try %s", t.order, only)
	case only != "" && only != t.order:
		return "", refuse("some dates have the day first and others the month; write them all as 2026-03-01")
	}
	if len(year) == 2 {
		year = "20" + year
	}
	if t.order == "dmy" {
		return year + " " + middle + " " + first, nil
	}
	return year + " " + first + " " + middle, nil
}

//! How the input writes its numbers: the marks of `--numbers`, and the spellings of no value of `--null`.

use super::number::{Number, Term, is_no_value};
use crate::agg::Decimal;
use crate::message::wording::naming_flags;

/// Room for a number with marks, once it is written without them. No spreadsheet writes a longer one.
pub type PlainDigits = [u8; 96];

/// The spaces that spreadsheets put between thousands. They look alike, so each stands for all.
const SPACES: [char; 3] = [' ', '\u{a0}', '\u{202f}'];

#[derive(Clone, Default)]
pub struct Notation {
    marks: Option<NumberMarks>,
    nulls: Vec<String>,
    /// Whether there are marks, or a null that is a number, so that even plain digits need a closer look.
    is_unusual: bool,
}

#[derive(Clone, Copy)]
struct NumberMarks {
    thousands: Option<char>,
    point: char,
}

/// Why a field cannot be added up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TermFault {
    NotANumber,
    TooLarge,
    Negative,
}

impl TermFault {
    /// Words the fault and its remedy, to follow the value and the name of its field.
    pub fn explain(self) -> String {
        naming_flags(match self {
            Self::NotANumber => {
                "is not a number; --numbers reads marks such as those of 1,234.5, \
                --null names a spelling of no value such as NA, and --header skips a line of names"
            }
            Self::TooLarge => {
                "overflows: a value must be below 2^64 in size; --null can name it as no value"
            }
            Self::Negative => "is negative, which only `count` and `summarize` add up",
        })
    }
}

impl Notation {
    /// `sample` is the number 1234.5 as the input would write it. Returns `None` if it is anything else.
    pub fn new(sample: Option<&str>, nulls: &[String]) -> Option<Self> {
        let marks = match sample {
            Some(sample) => Some(NumberMarks::of(sample)?),
            None => None,
        };
        let nulls = Vec::from_iter(nulls.iter().map(|null| null.trim_ascii().to_owned()));
        let hides_a_number = nulls.iter().any(|null| Number::parse(null.as_bytes()).is_some());
        Some(Self { is_unusual: marks.is_some() || hides_a_number, marks, nulls })
    }

    /// Whether `field` stands for no value.
    #[inline]
    pub fn is_null(&self, field: &[u8]) -> bool {
        is_no_value(field) || self.is_named_null(field)
    }

    #[inline]
    fn is_named_null(&self, field: &[u8]) -> bool {
        self.nulls.iter().any(|null| null.as_bytes() == field.trim_ascii())
    }

    /// Returns `field`, or 0 in place of the dash of a field in which that means zero.
    #[inline]
    pub fn without_dash<'a>(&self, field: &'a [u8], dash_is_zero: bool) -> &'a [u8] {
        if dash_is_zero && field == b"-" && !self.is_named_null(field) { b"0" } else { field }
    }

    /// Returns `field` in the spelling of [`Number`], unless it is named as no value or its marks are misplaced.
    #[inline]
    pub fn unmarked<'a>(&self, field: &'a [u8], room: &'a mut PlainDigits) -> Option<&'a [u8]> {
        match self.marks {
            _ if self.is_named_null(field) => None,
            Some(marks) => marks.remove(str::from_utf8(field.trim_ascii()).ok()?, room),
            None => Some(field),
        }
    }

    /// Reads `field` as a term, which is `None` for no value.
    #[inline(always)]
    pub fn term(&self, field: &[u8], dash_is_zero: bool) -> Result<Option<Term>, TermFault> {
        match self.plain_term(field) {
            Some(value) => Ok(Some(Term { value, is_rounded: false })),
            None => self.any_term(self.without_dash(field, dash_is_zero)),
        }
    }

    pub fn point(&self) -> char {
        self.marks.map_or('.', |marks| marks.point)
    }

    /// Whether plain digits mean just what they say.
    pub fn is_plain(&self) -> bool {
        !self.is_unusual
    }

    /// Reads a term that is [plain](Number::plain_term), and so exact and not negative.
    #[inline(always)]
    pub fn plain_term(&self, field: &[u8]) -> Option<Decimal> {
        if self.is_unusual { None } else { Number::plain_term(field) }
    }

    #[inline(never)]
    fn any_term(&self, field: &[u8]) -> Result<Option<Term>, TermFault> {
        if self.is_null(field) {
            return Ok(None);
        }
        let room = &mut [0; _];
        let text = self.unmarked(field, room).ok_or(TermFault::NotANumber)?;
        let short = match text {
            [b'-', size @ ..] => Number::plain_term(size).map(Decimal::negated),
            _ => Number::plain_term(text),
        };
        if let Some(value) = short {
            return Ok(Some(Term { value, is_rounded: false }));
        }
        let number = Number::parse(text).ok_or(TermFault::NotANumber)?;
        number.to_term().map(Some).ok_or(TermFault::TooLarge)
    }
}

impl NumberMarks {
    fn of(sample: &str) -> Option<Self> {
        let (thousands, point) = match Vec::from_iter(sample.chars())[..] {
            ['1', thousands, '2', '3', '4', point, '5'] => (Some(thousands), point),
            ['1', '2', '3', '4', point, '5'] => (None, point),
            _ => return None,
        };
        let clashes = |mark: char| mark == point || mark.is_alphanumeric() || "+-".contains(mark);
        (".,".contains(point) && !thousands.is_some_and(clashes))
            .then_some(Self { thousands, point })
    }

    /// Writes `text` without marks. Marks must stand where a spreadsheet puts them, or `1.5` could be read as 15.
    fn remove<'a>(self, text: &str, room: &'a mut PlainDigits) -> Option<&'a [u8]> {
        let is_mark = |it: char| {
            self.thousands
                .is_some_and(|mark| it == mark || [it, mark].iter().all(|it| SPACES.contains(it)))
        };
        let (sign, size) = text.split_at(usize::from(text.starts_with(['+', '-'])));
        let end = size.find(|it: char| !it.is_ascii_digit() && !is_mark(it)).unwrap_or(size.len());
        let (whole, rest) = size.split_at(end);
        let (point, rest) = rest.strip_prefix(self.point).map_or(("", rest), |rest| (".", rest));
        let mut groups = whole.split(is_mark);
        // India writes groups of two digits before the last three.
        let is_sound = match (groups.next()?, groups.next_back()) {
            (_, None) => true,
            (first, Some(last)) => {
                matches!(first.as_bytes(), [b'1'..=b'9', more @ ..] if more.len() < 3)
                    && groups.all(|group| matches!(group.len(), 2 | 3))
                    && last.len() == 3
            }
        };
        let mut length = 0;
        for piece in [sign].into_iter().chain(whole.split(is_mark)).chain([point, rest]) {
            room.get_mut(length..length + piece.len())?.copy_from_slice(piece.as_bytes());
            length += piece.len();
        }
        (is_sound && !rest.contains('.')).then_some(&room[..length])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_read_only_where_a_spreadsheet_puts_them() {
        for (sample, field, expected) in [
            ("1.234,5", " -1.234.567,50 ", Some("-1234567.5")),
            ("1.234,5", "1.234", Some("1234")),
            ("1.234,5", "1234,5", Some("1234.5")),
            ("1.234,5", ",5", Some("0.5")),
            ("1.234,5", "2,2E-09", Some("0.0000000022")),
            ("1.234,5", "1.5", None),
            ("1.234,5", "0.125", None),
            ("1.234,5", "1234.567", None),
            ("1.234,5", "1,234.5", None),
            ("1.234,5", ".123", None),
            ("1,234.5", "12,34,567.25", Some("1234567.25")),
            ("1,234.5", "1,5", None),
            ("1,234.5", "1,234,", None),
            ("1 234,5", "1\u{202f}234\u{a0}567,5", Some("1234567.5")),
            ("1 234,5", "1.5", None),
            ("1'234.5", "+1'000", Some("1000")),
            ("1234,5", "1.234", None),
        ] {
            let term = Notation::new(Some(sample), &[]).unwrap().term(field.as_bytes(), false);
            let found = term.ok().flatten().map(|term| term.value.to_string());
            assert_eq!(found.as_deref(), expected, "{field} as {sample}");
        }
        for sample in ["", "de", "1.234.5", "1,234", "1e234.5", "1.234;5"] {
            assert!(Notation::new(Some(sample), &[]).is_none(), "{sample}");
        }
    }

    #[test]
    fn a_named_null_wins_over_a_number_and_over_a_dash_for_zero() {
        let notation = Notation::new(None, &["999".into(), "NaN".into(), "-".into()]).unwrap();
        for field in ["999", " NaN ", "-", "", "null"] {
            assert_eq!(notation.term(field.as_bytes(), true), Ok(None));
        }
        assert_eq!(notation.term(b"inf", false), Err(TermFault::NotANumber));
        assert_eq!(
            Notation::default().term(b"-", true).unwrap().unwrap().value,
            Decimal::default()
        );
    }
}

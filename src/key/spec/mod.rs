//! [`Key`], the settings that say how a job cuts records and takes their keys.

pub mod function;
mod options;
pub mod resolved;

use std::sync::Arc;

use self::function::KeyFunction;
use crate::agg::summary::ValueField;
use crate::format::csv::CsvDialect;
use crate::format::{Boundary, Delimiter, Framing, Syntax, list};
use crate::input::{HeaderSpec, WantedNames};
use crate::key::field::url::UrlPart;
use crate::key::token::Tokens;

/// How a job cuts its input into records and takes a key from each.
///
/// By default a key is a line, read as ordinary text: a byte order mark is skipped, UTF-16 with a byte order
/// mark is decoded, a carriage return before the newline is not part of the key, and jobs that count skip empty
/// lines. All other bytes are data, valid UTF-8 or not.
///
/// A key is made in a fixed order: filters, fields with their steps or the function, the regex, tokens, trimming, the
/// part of a URL, case folding, and n-grams. Field lists, regexes and conditions have the same syntax as on the command line,
/// and an invalid one is an error when the job starts. Records without a key are reported to the callback of
/// [`Resources::notice`](crate::Resources::notice).
///
/// ```
/// use linemill::{Input, Key, Top};
///
/// let sales = Input::reader(&b"fruit,kilos\nFig,2\npear,1\nfig,0.5\n"[..]);
/// let key = Key::csv().fields("fruit").ignore_case(true).sum("kilos");
/// let best = Top::new(1).key(key).run([sales])?.next().unwrap()?;
/// assert_eq!(format!("{} {}", best.sum().unwrap(), best.key().as_bstr()), "2.5 fig");
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Key {
    pub(crate) syntax: Syntax,
    /// The value of the syntax's flag, such as the format of a log.
    pub(super) syntax_argument: String,
    pub(super) strip: Option<String>,
    pub(super) time_zone: Option<String>,
    pub(super) is_raw: bool,
    pub(super) is_zero_terminated: bool,
    pub(crate) delimiter: Option<Delimiter>,
    pub(super) fields: Option<String>,
    pub(super) function: Option<KeyFunction>,
    pub(super) regex: Option<String>,
    pub(crate) tokens: Option<Tokens>,
    pub(super) ngram: Option<u64>,
    pub(super) trims: bool,
    pub(super) url: Option<UrlPart>,
    /// Whether lines hold the paths of a web log, though they are not in its syntax.
    pub(super) lists_logged_paths: bool,
    pub(super) folds: bool,
    pub(super) filters: Filters,
    /// The number 1234.5 as the input writes it.
    pub(super) number_sample: Option<String>,
    pub(super) nulls: Vec<String>,
    pub(crate) sum: Option<String>,
    pub(super) read_options: ReadOptions,
    /// The field of [`Top::per`](crate::Top::per), which is put before the key without being normalised.
    pub(crate) group: Option<String>,
    /// The fields that the aggregates of [`Summarize`](crate::Summarize) read, or `None` in any other job.
    pub(crate) values: Option<Vec<ValueField>>,
    /// Whether the caller gave no key, so that the options of a tally among the inputs replace these.
    pub(crate) defers_to_tally: bool,
}

/// The tests that a record must pass before its key is taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filters {
    pub matching: Vec<String>,
    pub excluding: Vec<String>,
    pub conditions: Vec<String>,
}

/// The options that describe the files being read rather than the keys, and so are not stored in a tally.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadOptions {
    pub header: Option<u64>,
    pub comment: Option<Vec<u8>>,
    pub is_strict: bool,
}

impl Key {
    /// Creates a key that is the whole record, which is a line. [`Self::fields`] splits a line at runs of blanks.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"ripe fig\r\npear\nripe fig\n"[..]);
    /// let key = Key::record();
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "ripe fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn record() -> Self {
        Self::default()
    }

    /// Creates a key for words: each run of bytes that are not ASCII whitespace is a record of its own.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"one fig, one pear"[..]);
    /// let key = Key::words();
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "one");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn words() -> Self {
        Self::with_syntax(Syntax::Words, "")
    }

    /// Creates a key for CSV with a header in each input. Fields are selected by name or position.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"id,name\n1,\"Fig, dried\"\n"[..]);
    /// let key = Key::csv().fields("name");
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "Fig, dried");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn csv() -> Self {
        Self::with_syntax(Syntax::Csv, "")
    }

    /// Creates a key for lines with tabs between their cells and a header in each input. Quotes are data.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"id\tname\n1\t\"Fig\n"[..]);
    /// let key = Key::tsv().fields("name");
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "\"Fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tsv() -> Self {
        Self::with_syntax(Syntax::Tsv, "")
    }

    /// Creates a key for JSON Lines. Fields are paths, such as `user.emails.0`.
    ///
    /// ```
    /// # use linemill::*;
    /// let events = Input::reader(&br#"{"user": {"id": 7}}"#[..]);
    /// let key = Key::json().fields("user.id");
    /// let best = Top::new(1).key(key).run([events])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "7");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn json() -> Self {
        Self::with_syntax(Syntax::Json, "")
    }

    /// Creates a key for a web log in the common or combined format. The fields are `ip`, `user`, `time`, `day`,
    /// `hour`, `minute`, `method`, `path`, `status`, `bytes`, `referer` and `agent`.
    ///
    /// ```
    /// # use linemill::*;
    /// let line = br#"::1 - - [25/Dec/2026:14:05:01 +0000] "GET /figs HTTP/1.1" 200 512"#;
    /// let key = Key::log().fields("day,path");
    /// let best = Top::new(1).key(key).run([Input::reader(&line[..])])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "2026-12-25\t/figs");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn log() -> Self {
        Self::with_syntax(Syntax::Log, "")
    }

    /// Creates a key for a log in a server's own format. `format` is nginx's `log_format` or Apache's `LogFormat` string,
    /// or one of `vhost`, `alb`, `cloudfront`, `s3`, `w3c`, `haproxy` and `syslog`. The fields are those of [`Self::log`]
    /// that apply, `host`, `duration` in seconds, and the format's own variables.
    ///
    /// ```
    /// # use linemill::*;
    /// let line = Input::reader(&b"GET /figs 200 250000\n"[..]);
    /// let key = Key::log_format("%m %U %>s %D").fields("path,duration");
    /// let best = Top::new(1).key(key).run([line])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "/figs\t0.25");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn log_format(format: &str) -> Self {
        Self::with_syntax(Syntax::LogFormat, format)
    }

    /// Creates a key for lines of pairs such as `level=warn msg="disk full"`. Fields are selected by name.
    ///
    /// ```
    /// # use linemill::*;
    /// let line = Input::reader(&br#"level=warn msg="disk full""#[..]);
    /// let best = Top::new(1).key(Key::logfmt().fields("msg")).run([line])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "disk full");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn logfmt() -> Self {
        Self::with_syntax(Syntax::Logfmt, "")
    }

    /// Creates a key for lines whose fields are the named groups of `regex`. A line without a match has no key.
    ///
    /// ```
    /// # use linemill::*;
    /// let line = Input::reader(&b"picked figs in 12 ms\n"[..]);
    /// let key = Key::pattern(r"picked (?<fruit>\w+) in (?<ms>\d+)").fields("fruit").condition("ms>9");
    /// assert_eq!(Top::new(1).key(key).run([line])?.next().unwrap()?.key().as_bstr(), "figs");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pattern(regex: &str) -> Self {
        Self::with_syntax(Syntax::Pattern, regex)
    }

    /// Drops a match of `regex` at the start of each line before the line is parsed. [`Self::matching`] and
    /// [`Self::excluding`] see the whole line, and a job that returns records returns them whole.
    ///
    /// ```
    /// # use linemill::*;
    /// let line = Input::reader(&br#"web-1 | {"level": "warn"}"#[..]);
    /// let key = Key::json().strip(r"\S+ \| ").fields("level");
    /// assert_eq!(Top::new(1).key(key).run([line])?.next().unwrap()?.key().as_bstr(), "warn");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn strip(self, regex: &str) -> Self {
        Self { strip: Some(regex.into()), ..self }
    }

    /// Sets the clock for buckets of time, for the times of a log, and for times without an offset. `zone` is a name
    /// such as `"Europe/Berlin"` or `"UTC"`, or an offset such as `"+05:30"`. By default each record has its own clock.
    ///
    /// ```
    /// # use linemill::*;
    /// let line = Input::reader(&b"2026-03-03T23:30:00Z\n"[..]);
    /// let key = Key::record().fields("1:1h").time_zone("Asia/Tokyo");
    /// let best = Top::new(1).key(key).run([line])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "2026-03-04T08:00:00");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn time_zone(self, zone: &str) -> Self {
        Self { time_zone: Some(zone.into()), ..self }
    }

    /// Takes every byte as it is, as `sort | uniq -c` does.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"fig\r\nfig\n\n"[..]);
    /// let key = Key::record().raw(true);
    /// assert_eq!(Count::new().key(key).totals([input])?.distinct, 3);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn raw(self, raw: bool) -> Self {
        Self { is_raw: raw, ..self }
    }

    /// Ends records at NUL rather than at a newline.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"two\nlines\0"[..]);
    /// let key = Key::record().zero_terminated(true);
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "two\nlines");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn zero_terminated(self, zero_terminated: bool) -> Self {
        Self { is_zero_terminated: zero_terminated, ..self }
    }

    /// Treats the first `records` records of each input as a header, from which no keys are taken.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"fruit\nfig\npear\n"[..]);
    /// let key = Key::record().header(1);
    /// assert_eq!(Count::new().key(key).totals([input])?.records, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn header(mut self, records: u64) -> Self {
        self.read_options.header = Some(records);
        self
    }

    /// Treats the leading lines that start with `prefix` as part of the header. The records that
    /// [`Self::header`] counts come after these lines.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"# from the market\n# on Monday\nfig\n"[..]);
    /// let key = Key::record().comment("#");
    /// assert_eq!(Count::new().key(key).totals([input])?.records, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn comment(mut self, prefix: impl Into<Vec<u8>>) -> Self {
        self.read_options.comment = Some(prefix.into());
        self
    }

    /// Makes a record without a key an error.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"fig 2\npear\n"[..]);
    /// let key = Key::record().fields("2").strict(true);
    /// assert_eq!(Count::new().key(key).totals([input]).unwrap_err().kind(), ErrorKind::Invalid);
    /// ```
    pub fn strict(mut self, strict: bool) -> Self {
        self.read_options.is_strict = strict;
        self
    }

    /// Takes the fields of `list`, such as `"2,5"`, `"-1"`, `"3-"` or `"day,path"`. Wherever a field is named, steps
    /// after colons change it, as in `"ts:5m"`, `"ip:/24"` or `"name:trim:fold"`.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"fig from Izmir\n"[..]);
    /// let key = Key::record().fields("-1,1");
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "Izmir\tfig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fields(self, list: &str) -> Self {
        Self { fields: Some(list.into()), ..self }
    }

    /// Splits lines or CSV into fields at this byte.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"1;dried fig\n"[..]);
    /// let key = Key::record().delimiter(b';').fields("2");
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "dried fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn delimiter(self, delimiter: u8) -> Self {
        Self { delimiter: Some(Delimiter::Byte(delimiter)), ..self }
    }

    /// Splits lines at runs of blanks even if tabs would split them differently. Without this call, such input
    /// is an error.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"dried fig\t2\n"[..]);
    /// let key = Key::record().blanks().fields("2");
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "fig");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn blanks(self) -> Self {
        Self { delimiter: Some(Delimiter::Blanks), ..self }
    }

    /// Takes keys with `function` instead of from fields. The function gets each record, and calls its second
    /// argument with each key.
    ///
    /// The function must be pure, since it is called from many threads and more than once for a record. Only
    /// [`Top`](crate::Top), [`Count`](crate::Count) and [`Summarize`](crate::Summarize) take several keys from one record. Keys from a function
    /// cannot be saved as a tally.
    ///
    /// ```
    /// use linemill::{Input, Key, Top};
    ///
    /// let pairs = Key::record().function(|line, emit| line.windows(2).for_each(emit));
    /// let best = Top::new(1).key(pairs).run([Input::reader(&b"banana\n"[..])])?.next().unwrap()?;
    /// assert_eq!((best.count(), &best.key()[..]), (2, &b"an"[..]));
    /// # Ok::<(), linemill::Error>(())
    /// ```
    pub fn function(
        self,
        function: impl Fn(&[u8], &mut dyn FnMut(&[u8])) + Send + Sync + 'static,
    ) -> Self {
        Self { function: Some(KeyFunction(Arc::new(function))), ..self }
    }

    /// Takes the capture groups of the first match in each field, or the whole match if `regex` has no groups.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"login user=ada ok\n"[..]);
    /// let key = Key::record().regex(r"user=(\w+)");
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "ada");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn regex(self, regex: &str) -> Self {
        Self { regex: Some(regex.into()), ..self }
    }

    /// Makes each token of the record, or of its one field, a key of its own.
    ///
    /// [`Sets::subtract`](crate::Sets::subtract) drops a record if any of its keys is in a set, and
    /// [`Sets::intersect`](crate::Sets::intersect) keeps it if one of its keys is in all sets. The jobs that need one key
    /// for a record, such as [`Dedup`](crate::Dedup), refuse tokens.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"\"Fig,\" she said. A fig!\n"[..]);
    /// let key = Key::record().tokens(Tokens::Words).ignore_case(true);
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!((best.count(), &best.key()[..]), (2, &b"fig"[..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn tokens(self, kind: Tokens) -> Self {
        Self { tokens: Some(kind), ..self }
    }

    /// Takes each `length` [tokens](Self::tokens) in a row of one record as a key, joined by a space, or by nothing if
    /// they are characters. `length` must be from 1 to 256. A record with fewer tokens has no keys.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"To be, or not to be\n"[..]);
    /// let key = Key::record().tokens(Tokens::Words).ignore_case(true).ngram(2);
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!((best.count(), &best.key()[..]), (2, &b"to be"[..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn ngram(self, length: u64) -> Self {
        Self { ngram: Some(length), ..self }
    }

    /// Drops ASCII whitespace from both ends of each field.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"fig\n  fig \n"[..]);
    /// let key = Key::record().trim(true);
    /// assert_eq!(Count::new().key(key).totals([input])?.distinct, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn trim(self, trim: bool) -> Self {
        Self { trims: trim, ..self }
    }

    /// Reads each field as a URL, and keeps only `part` of it.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"https://example.org/figs\n"[..]);
    /// let key = Key::record().url(UrlPart::Host);
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr(), "example.org");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn url(self, part: UrlPart) -> Self {
        Self { url: Some(part), ..self }
    }

    /// Applies Unicode case folding.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader("Straße\nSTRASSE\n".as_bytes());
    /// let key = Key::record().ignore_case(true);
    /// let best = Top::new(1).key(key).run([input])?.next().unwrap()?;
    /// assert_eq!((best.count(), &best.key()[..]), (2, &b"strasse"[..]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn ignore_case(self, ignore_case: bool) -> Self {
        Self { folds: ignore_case, ..self }
    }

    /// Keeps only the records in which `regex` finds a match. After several calls, a match of any one is enough.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"fig\npear\nplum\n"[..]);
    /// let key = Key::record().matching("^f").matching("m$");
    /// assert_eq!(Count::new().key(key).totals([input])?.records, 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn matching(mut self, regex: &str) -> Self {
        self.filters.matching.push(regex.into());
        self
    }

    /// Drops the records in which this regex finds a match.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"fig\npear\nplum\n"[..]);
    /// let key = Key::record().excluding("^p");
    /// assert_eq!(Count::new().key(key).totals([input])?.records, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn excluding(mut self, regex: &str) -> Self {
        self.filters.excluding.push(regex.into());
        self
    }

    /// Keeps only the records for which `condition` holds, such as `"status>=500"`. Its operator is
    /// one of `=`, `!=`, `<`, `<=`, `>`, `>=`, `~`, `!~`, `in` and `!in`.
    ///
    /// ```
    /// # use linemill::*;
    /// let input = Input::reader(&b"path,status\n/,200\n/figs,503\n"[..]);
    /// let key = Key::csv().fields("path").condition("status>=500");
    /// assert_eq!(Count::new().key(key).totals([input])?.records, 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn condition(mut self, condition: &str) -> Self {
        self.filters.conditions.push(condition.into());
        self
    }

    /// Makes [`Top`](crate::Top) and [`Count`](crate::Count) add up `field` instead of counting records. Other
    /// jobs ignore this setting.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 2\nfig 0.5\n"[..]);
    /// let key = Key::record().fields("1").sum("2");
    /// let figs = Count::new().key(key).run([sales])?.next().unwrap()?;
    /// assert_eq!(figs.sum().unwrap().to_string(), "2.5");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn sum(self, field: &str) -> Self {
        Self { sum: Some(field.into()), ..self }
    }

    /// Reads the numbers of sums, aggregates and conditions with a spreadsheet's marks. `sample` is 1234.5 with
    /// those marks, such as `"1,234.5"` or `"1.234,5"`.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 1.000\nfig 0,5\n"[..]);
    /// let key = Key::record().fields("1").sum("2").numbers("1.234,5");
    /// let figs = Count::new().key(key).run([sales])?.next().unwrap()?;
    /// assert_eq!(figs.sum().unwrap().to_string(), "1000.5");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn numbers(self, sample: &str) -> Self {
        Self { number_sample: Some(sample.into()), ..self }
    }

    /// Adds a spelling of no value to the empty field, `null` and `-`. It holds for sums, aggregates and conditions
    /// that compare numbers, and changes no key.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 2\nfig NA\n"[..]);
    /// let key = Key::record().fields("1").sum("2").null("NA");
    /// assert_eq!(Count::new().key(key).run([sales])?.next().unwrap()?.count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn null(mut self, text: &str) -> Self {
        self.nulls.push(text.into());
        self
    }

    pub(crate) fn with_syntax(syntax: Syntax, argument: &str) -> Self {
        Self { syntax, syntax_argument: argument.into(), ..Self::default() }
    }

    pub(crate) fn is_of_parquet(&self) -> bool {
        self.syntax == Syntax::Parquet
    }

    pub(crate) fn strips_prefix(&self) -> bool {
        self.strip.is_some()
    }

    pub(crate) fn has_function(&self) -> bool {
        self.function.is_some()
    }

    /// Creates the key of a job that was given none: whole records, unless a tally among the inputs has other
    /// options.
    pub(crate) fn unspecified() -> Self {
        Self { defers_to_tally: true, ..Self::default() }
    }

    pub(crate) fn framing(&self) -> Framing {
        let rules = self.syntax.rules();
        let csv = rules.usual_dialect().map(|usual| match self.delimiter {
            Some(Delimiter::Byte(delimiter)) => CsvDialect { delimiter, ..usual },
            Some(Delimiter::Blanks) | None => usual,
        });
        // The bytes at either end of a row of Parquet belong to its values.
        let (raw, words) = (self.is_raw || self.is_of_parquet(), rules.boundary == Boundary::Word);
        let has_holes = rules.has_holes && !raw && !self.is_zero_terminated;
        let has_directives = self.syntax.has_directives(&self.syntax_argument);
        Framing { raw, words, csv, has_holes, has_directives, ..Framing::LINES }
            .zero_terminated(self.is_zero_terminated)
    }

    /// Describes the header of each input, without the column names that a [`KeyPlan`](super::plan::KeyPlan)
    /// looks for.
    pub(crate) fn header_spec(&self) -> HeaderSpec {
        let may_choose_delimiter =
            self.delimiter.is_none() && self.framing().csv.is_some_and(CsvDialect::has_quotes);
        HeaderSpec {
            comment: self.read_options.comment.clone(),
            records: self.read_options.header.unwrap_or(self.framing().csv.is_some().into()),
            skips_empty: self.is_structured(),
            names: WantedNames { columns: Vec::new(), may_choose_delimiter },
        }
    }

    /// Returns whether records have a structure, such as that of CSV, which an empty line lacks.
    pub(super) fn is_structured(&self) -> bool {
        self.syntax.rules().is_structured
    }

    /// Returns whether the key includes the path of a logged request, in which two leading slashes start no host.
    pub(super) fn has_logged_path(&self) -> bool {
        let fields = self.fields.as_deref().map(list::items).unwrap_or_default();
        let has_path = |path| fields.iter().any(|field| field == path);
        self.lists_logged_paths || self.syntax.rules().request_path.is_some_and(has_path)
    }

    /// Whether the key is some parts of a record, rather than the record as a whole.
    pub(crate) fn has_parts(&self) -> bool {
        self.fields.is_some()
            || self.regex.is_some()
            || self.function.is_some()
            || self.tokens.is_some()
    }

    pub(super) fn changes_fields(&self) -> bool {
        self.regex.is_some()
            || self.tokens.is_some()
            || self.trims
            || self.url.is_some()
            || self.folds
    }
}

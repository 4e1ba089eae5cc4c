//! Carries out a sort, a merge or a check, from the names of its inputs to its output.

use std::io::{self, IsTerminal, Read, Write};
use std::mem::take;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::printer::LinePrinter;
use super::values::Check;
use crate::cli::flags::inputs::{input_at, is_stdin, names_in};
use crate::cli::rows::{record_writer, top_of_records};
use crate::cli::session::Session;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::sorter::RunBuilder;
use crate::format::Framing;
use crate::input::{
    BlockScan, FileChoice, HeaderSpec, HeldHeader, Lines, OutputIdentities, into_lines, open_plain,
};
use crate::job::identity::JobIdentity;
use crate::job::sort::{Merger, check_order};
use crate::message::display::quoted;
use crate::notice::Notice;
use crate::order::{EntryEncoder, OrderSpec, SortKeySpec, SortOrder};
use crate::output::TerminalSafe;
use crate::sys::fs::File;
use crate::sys::tuning::random_seed;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Sort,
    Merge,
    Check(Check),
}

/// A sort, merge or check as the flags describe it, apart from its resources.
pub struct SortTask {
    pub mode: Mode,
    /// The order to sort by. Its keys are filled in later, by parsing the text in `keys`.
    pub spec: OrderSpec,
    pub keys: Vec<String>,
    pub is_debug: bool,
    pub is_json: bool,
    pub framing: Framing,
    pub header_spec: HeaderSpec,
    pub decompresses: bool,
    pub random_source: Option<PathBuf>,
    /// The salt from `random_source`, if that file has been read yet.
    pub salt: Option<u64>,
    pub files: Vec<PathBuf>,
    pub list: Option<PathBuf>,
    pub choice: FileChoice,
}

impl SortTask {
    /// Returns the identity of the sort for a checkpoint. This reads the source of the random order, if there is one.
    #[deny(unused_variables)]
    pub fn identity(&mut self) -> Result<JobIdentity> {
        // Some fields are left out: only a sort has a checkpoint, `--debug` changes only how lines are printed,
        // and the checkpoint identifies the files itself.
        let Self {
            spec,
            keys,
            framing,
            header_spec,
            decompresses,
            random_source,
            salt,
            is_json,
            mode: _,
            choice: _,
            is_debug: _,
            files: _,
            list: _,
        } = self;
        // The parsed keys and the dialect of the order are filled in later, from `keys` and `framing`.
        let OrderSpec {
            letters,
            separator,
            is_stable,
            is_unique,
            limit,
            keys: _,
            csv: _,
            paths: _,
        } = spec;
        *salt = random_source.as_deref().map(read_salt).transpose()?;
        let syntax =
            framing.csv.map(|dialect| if dialect.has_quotes() { "--csv" } else { "--tsv" });
        Ok(JobIdentity::of("sort")
            .and(letters.iter().map(|letter| format!("-{letter}")))
            .values("--key", &*keys)
            .values("--field-separator", separator.map(u8::escape_ascii))
            .switch("-s", *is_stable)
            .switch("-u", *is_unique)
            .switch("-z", framing.terminator == 0)
            .and(syntax.map(String::from))
            .switch("--json", *is_json)
            .values("--limit", *limit)
            .switch("--no-decompress", !*decompresses)
            .values("--random-source", *salt)
            .and(header_spec.options()))
    }

    /// Runs the task. Returns false if a check finds disorder, which it may write to `report`.
    pub fn run(
        mut self,
        session: &mut Session,
        report: &mut (impl Write + IsTerminal),
    ) -> Result<bool> {
        let (context, terminator) = (&session.context.clone(), self.framing.terminator);
        // This lease covers the buffer that joins the columns of a CSV key, or decodes a JSON string.
        let _joined =
            context.budget.lease(if self.framing.raw { 0 } else { context.record_limit })?;
        let outputs = [session.output.identity(), None];
        let mut names = self.names()?;
        if let Mode::Check(how) = self.mode {
            let name = names.next().expect("there is a name, or an error")?;
            if let Some(second) = names.next().transpose()? {
                return Err(invalid(format!(
                    "cannot check {} too: a check takes one input",
                    quoted(&second)
                )));
            }
            let (order, sources) =
                self.open(context, [Ok(name.clone())], outputs, false, &mut |_| Ok(()))?;
            if sources.count() != 1 {
                return Err(invalid(format!(
                    "cannot check {}: a check takes one file",
                    quoted(&name)
                )));
            }
            let input_notices = sources.layout.input_notices.clone();
            let disorder = check_order(context, &order, into_lines(sources).0.remove(0))?;
            input_notices.report(context)?;
            session.close_progress();
            if let (Some(lines), Check::Aloud) = (&disorder, how) {
                let _ = report_disorder(report, &name, lines, terminator);
            }
            return Ok(disorder.is_none());
        }
        let (order, sources) = self.open(
            context,
            names,
            outputs,
            session.is_for_python,
            &mut record_writer(&mut session.output, terminator),
        )?;
        print_in_order(session, sources, &order, self.mode, self.is_debug).map(|()| true)
    }

    /// Opens the inputs and resolves the order. `print` gets the header, unless the order is invalid.
    fn open(
        &mut self,
        context: &Context,
        names: impl IntoIterator<Item = Result<PathBuf>>,
        outputs: OutputIdentities,
        is_for_python: bool,
        print: &mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Result<(SortOrder, BlockScan)> {
        let (framing, header_spec, decompresses) =
            (self.framing, take(&mut self.header_spec), self.decompresses);
        let (choice, is_sort) = (take(&mut self.choice), matches!(self.mode, Mode::Sort));
        let input = |name| {
            input_at(name).decompress(decompresses).choosing(choice.clone()).without(outputs)
        };
        let inputs = names.into_iter().map(|name| name.map(input));
        if self.framing.csv.is_none() {
            let order = self.settle(context, SortKeySpec::parse)?;
            return Ok((order, open_plain(context, inputs, framing, header_spec, is_sort, print)?));
        }
        let has_header = header_spec.records > 0;
        let (header, sources) = HeldHeader::of(context, |hold| {
            open_plain(context, inputs, framing, header_spec, is_sort, hold)
        })?;
        let columns = sources.layout.printed_columns();
        self.spec.csv = Some(sources.framing);
        if let Some((name, columns)) = columns
            .as_ref()
            .filter(|(_, columns)| self.spec.separator.is_none() && columns.dialect.has_quotes())
            && let Some(advice) = columns.delimiter_advice("-t", None)
        {
            return Err(invalid(format!(
                "cannot sort {name}: its header is the one column {columns}; {advice}, or -t , if that is right"
            )));
        }
        let order = self.settle(context, |key| match &columns {
            Some((name, columns)) => SortKeySpec::parse_for_csv(key, Some(columns))
                .map_err(|why| format!("{name}: {why}")),
            // An empty input has no header, and no records to compare either.
            None if has_header => Ok(SortKeySpec::parse(key).unwrap_or_default()),
            None => SortKeySpec::parse_for_csv(key, None),
        })?;
        print(&top_of_records(&sources, &header.bytes, is_for_python))?;
        Ok((order, sources))
    }

    fn settle(
        &mut self,
        context: &Context,
        parse: impl Fn(&str) -> Result<SortKeySpec, String>,
    ) -> Result<SortOrder> {
        self.spec.parse_keys(&self.keys, self.is_json, parse)?;
        let order = self.spec.settle(|| match (self.salt, &self.random_source) {
            (Some(salt), _) => Ok(salt),
            (None, Some(source)) => read_salt(source),
            (None, None) => Ok(context.tuning.hash_seed.unwrap_or_else(random_seed)),
        })?;
        if self.is_debug {
            for doubt in self.spec.doubts() {
                context.notifier.inform(Notice::Debug.about(doubt));
            }
        }
        Ok(order)
    }

    /// Returns the names of the inputs. There is at least one name, or else an error.
    fn names(&mut self) -> Result<Box<dyn Iterator<Item = Result<PathBuf>>>> {
        let Some(list) = self.list.take() else {
            self.files.extend(self.files.is_empty().then(|| "-".into()));
            return Ok(Box::new(take(&mut self.files).into_iter().map(Ok)));
        };
        let action = format!("cannot use the list {}", quoted(&list));
        let mut names = names_in(list)?.peekable();
        if names.peek().is_none() {
            return Err(invalid(format!("{action}: it names no file")));
        }
        Ok(Box::new(names.map(move |name| match name? {
            name if is_stdin(&name) => {
                Err(invalid(format!("{action}: it names '-'; write ./- for such a file")))
            }
            name => Ok(name),
        })))
    }
}

fn print_in_order(
    session: &mut Session,
    sources: BlockScan,
    order: &SortOrder,
    mode: Mode,
    is_debug: bool,
) -> Result<()> {
    let (context, framing) = (&session.context.clone(), sources.framing);
    let debug = is_debug.then_some(order);
    if mode == Mode::Merge {
        session.close_progress_before_output();
        let mut printer = LinePrinter::new(&mut session.output, framing.terminator, debug);
        let input_notices = sources.layout.input_notices.clone();
        let (inputs, _list) = into_lines(sources);
        let mut within_limit = 0..order.limit().unwrap_or(u64::MAX);
        let print = |line: &[u8]| within_limit.next().map_or(Ok(()), |_| printer.print(line));
        Merger { context, order, framing }.merge(inputs, print)?;
        return input_notices.report(context).and_then(|()| printer.finish());
    }
    let is_line_by_line = is_debug || session.output.is_terminal();
    let builders = RunBuilder::read(context, order, sources)?;
    let collected = RunBuilder::finish(context, order, builders, is_line_by_line)?;
    session.close_progress_before_output();
    if !is_line_by_line {
        return collected
            .write(context, order, framing.terminator, |text| session.output.put(text));
    }
    let mut printer = LinePrinter::new(&mut session.output, framing.terminator, debug);
    collected.into_records(context, order.clone())?.try_for_each(|line| printer.print(&line?))?;
    printer.finish()
}

fn invalid(message: String) -> Error {
    Error::new(ErrorKind::Invalid, message)
}

fn read_salt(path: &Path) -> Result<u64> {
    let mut bytes = [0; 16];
    File::open(path).and_then(|mut file| file.read_exact(&mut bytes)).map_err(|cause| {
        let action = format_args!("read {} random bytes from {}", bytes.len(), quoted(path));
        Error::io_with_remedy(action, cause, "name another file with --random-source")
    })?;
    Ok(rapidhash::v3::rapidhash_v3(&bytes))
}

/// Reports the line that is out of order in GNU's format, which scripts parse.
fn report_disorder(
    report: &mut (impl Write + IsTerminal),
    name: &Path,
    lines: &Lines,
    terminator: u8,
) -> io::Result<()> {
    let (is_terminal, mut out) = (report.is_terminal(), io::BufWriter::new(report));
    let place = format!(":{}: disorder: ", lines.number());
    for part in [b"sort: ", name.as_os_str().as_bytes(), place.as_bytes(), lines.line()] {
        if is_terminal { TerminalSafe(&mut out).write_all(part) } else { out.write_all(part) }?;
    }
    out.write_all(&[if is_terminal { b'\n' } else { terminator }])?;
    out.flush()
}

//! `linemill select`

use std::io::Write;

use clap::{Args, ValueEnum};

use super::output_dir::{OutputDirFlag, write_directory};
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::Content;
use crate::cli::flags::size::parse_count;
use crate::cli::rows::{copy_rows, record_writer, top_of_records};
use crate::cli::session::{CommonFlags, Session};
use crate::context::OutputLayout;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::directory::OutputDirectory;
use crate::exec::filter::FilterOutputs;
use crate::exec::parquet::RowCopier;
use crate::exec::scan::KeyScan;
use crate::job::select::{SelectSpec, SelectionEncoder};
use crate::output::{Destination, OutputFormat, SelectionPrinter, show_line};

const EXAMPLES: &str = "\
Examples:
  linemill select --log --where 'status in 500,502' --where 'ip in 10.0.0.0/8' access.log*
  linemill select --json --where 'ts>=2026-03-03 14:05' -n 20 app.jsonl.zst
  linemill select --log-format alb -f time,path,duration --format csv logs/";

/// Print the records that pass the filters, or some of their fields
///
/// Records come in input order, as soon as they are read. `linemill help fields` lists the syntaxes,
/// their fields and the steps that change a field.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
#[command(mut_arg("files", |files| files.help(
    "Files, directories or pipes; `-` or nothing is standard input"
)))]
#[command(mut_arg("fields", |fields| fields.help(
    "Print only these fields, as in 2,5 or time,path:no-query; an absent one is empty, or null"
)))]
pub struct SelectCommand {
    /// Stop after N records
    #[arg(short = 'n', value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    limit: Option<u64>,

    #[command(flatten)]
    inputs: InputFlags,

    /// How to print the fields of -f or -e [default: plain]
    #[arg(long, help_heading = "Output")]
    format: Option<SelectionFormat>,
    #[command(flatten)]
    output_dir: OutputDirFlag,

    #[command(flatten)]
    pub common: CommonFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum SelectionFormat {
    /// With tabs between the fields
    Plain,
    /// JSON Lines, with the fields by name: {"path":"/a","status":"200"}
    Json,
    /// With a header, and safe to open in a spreadsheet
    Csv,
    /// A Parquet file, with a column of text for each field
    Parquet,
}

impl SelectCommand {
    pub fn run(self) -> Result<()> {
        let Self { limit, inputs, format, output_dir, mut common } = self;
        let spec = SelectSpec { key: inputs.keys.key(None), limit };
        let format = match (format, spec.key.has_parts()) {
            (None, false) => None,
            (Some(SelectionFormat::Parquet), false) => {
                let message = "cannot use --format parquet without -f; whole rows of Parquet are written by -o NAME.parquet alone";
                return Err(Error::new(ErrorKind::Invalid, message));
            }
            (Some(_), false) => {
                let message = "cannot use --format: without -f, records are printed as they are; name the fields";
                return Err(Error::new(ErrorKind::Invalid, message));
            }
            (Some(SelectionFormat::Json), _) => Some(OutputFormat::Json),
            (Some(SelectionFormat::Csv), _) => Some(OutputFormat::Csv),
            (Some(SelectionFormat::Parquet), _) => Some(OutputFormat::Parquet),
            _ => Some(OutputFormat::Plain),
        };
        let content = format.map_or(inputs.keys.content(), Content::Counts);
        common.flag_notices =
            inputs.keys.flag_notices().output_of_rows(common.output.as_deref(), content);
        common.copies_rows = true;
        let if_text = std::mem::take(&mut common.flag_notices.if_text);
        output_dir.apply(&mut common, OutputLayout::PerInput);
        common.run(|session| {
            let keys = spec.open(&session.context, inputs.into_inputs(session)?)?;
            let is_parquet = keys.key().is_of_parquet();
            if format.is_some() && session.context.output_layout.is_per_input() && (is_parquet || session.prints_table) {
                let message = "cannot write fields to a directory from Parquet or as Parquet: each output has the name and the format of its input; name one file with -o";
                return Err(Error::new(ErrorKind::Invalid, message));
            }
            if_text.into_iter().filter(|_| !is_parquet).try_for_each(|it| session.context.notifier.give(it))?;
            let directory = output_dir.plan(&session.context, &keys, &[])?;
            if directory.is_none() {
                session.close_progress_before_output();
            }
            match format {
                Some(format) => {
                    print_fields(&spec, keys, session.format(Some(format)), directory, session)
                }
                None => print_records(&spec, keys, directory, session),
            }
        })
    }
}

fn print_records(
    spec: &SelectSpec,
    keys: KeyScan,
    directory: Option<OutputDirectory>,
    session: &mut Session,
) -> Result<()> {
    let terminator = keys.input.framing.terminator;
    let is_terminal = directory.is_none() && session.output.is_terminal();
    let encode: SelectionEncoder = &|out, record| match is_terminal {
        true => record
            .split(|&byte| byte == terminator)
            .try_for_each(|line| show_line(out, line, terminator)),
        false => out.write_all(record).and_then(|()| out.write_all(&[terminator])),
    };
    if let Some(directory) = directory {
        return write_directory(directory, None, |outputs, _| {
            spec.write(&session.context, keys, outputs, encode)
        });
    }
    if let Some(copier) = RowCopier::of(&keys.input)? {
        let mut kept = copier.check_schemas().map(|()| copier.no_rows())?;
        spec.write(&session.context, keys, FilterOutputs::of(&mut |text| kept.push(text)), encode)?;
        return copy_rows(&copier, &kept, &mut session.output);
    }
    let top = top_of_records(&keys.input, &keys.header.bytes, session.is_for_python);
    record_writer(&mut session.output, terminator)(&top)?;
    spec.write(
        &session.context,
        keys,
        FilterOutputs::of(&mut |text| session.output.put(text)),
        encode,
    )
}

fn print_fields(
    spec: &SelectSpec,
    keys: KeyScan,
    format: OutputFormat,
    directory: Option<OutputDirectory>,
    session: &mut Session,
) -> Result<()> {
    let columns = keys.input.layout.printed_columns().map(|(_, columns)| columns);
    let titles = keys.plan.titles(columns.as_deref());
    if titles.has_inner_range && format != OutputFormat::Plain {
        let message = "cannot name the fields that follow an open range, since its length varies; put the range last";
        return Err(Error::new(ErrorKind::Invalid, message));
    }
    let destination = if directory.is_some() { Destination::File } else { session.destination() };
    let printer = SelectionPrinter::new(format, destination, keys.plan.shape.clone(), titles);
    let encode: SelectionEncoder = &|out, row| printer.write_row(out, row);
    if let Some(mut directory) = directory {
        directory.header = Some(printer.header());
        return write_directory(directory, None, |outputs, _| {
            spec.write(&session.context, keys, outputs, encode)
        });
    }
    let failed = session.output.explainer();
    session.write_answer(printer.columns(), |context, output| {
        let mut answer = printer.begin(output);
        let output = &mut |text: &[u8]| answer.write_all(text).map_err(&failed);
        spec.write(context, keys, FilterOutputs::of(output), encode)?;
        answer.finish("").map_err(&failed)
    })
}

//! The inputs of `sort`: files and pipes that are never tallies.

use super::list::{OpenRules, Sources};
use super::spec::Input;
use crate::context::Context;
use crate::error::Result;
use crate::format::Framing;
use crate::input::header::spec::{HeaderSpec, Print};
use crate::input::layout::InputLayout;
use crate::input::scan::BlockScan;
use crate::input::scan::lines::UnopenedLines;
use crate::sys::memory::budget::Lease;

/// Opens `inputs` as a scan that detects no tallies. Gives `print` the header of the first input that is not empty.
/// A scan that `streams_archives` cannot be split [into lines](into_lines).
pub fn open_plain(
    context: &Context,
    inputs: impl IntoIterator<Item = Result<Input>>,
    framing: Framing,
    header_spec: HeaderSpec,
    streams_archives: bool,
    print: Print,
) -> Result<BlockScan> {
    // GNU sort refuses a directory, and knows no syntax.
    let (refuses_directories, before_waiting) = (framing.raw, Some(&(|| Ok(())) as _));
    let rules = OpenRules { is_plain: true, refuses_directories, streams_archives, before_waiting };
    let sources = Sources::open_each(context, [inputs], rules)?.remove(0);
    let layout = InputLayout::new(context, framing, header_spec, true);
    sources.into_scan(layout, Some(print))
}

/// Splits `scan` into one line reader for each source. Also returns the lease on the memory of the list of sources.
pub fn into_lines(scan: BlockScan) -> (Vec<UnopenedLines>, Lease) {
    let unread = |source| UnopenedLines::of_source(source, scan.layout.clone(), scan.framing);
    (scan.sources.into_iter().map(unread).collect(), scan.list)
}

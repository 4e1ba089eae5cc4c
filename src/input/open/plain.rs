//! The inputs of `sort`: files and pipes that are never tallies.

use super::Discovery;
use super::list::Sources;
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
pub fn open_plain(
    context: &Context,
    inputs: impl IntoIterator<Item = Result<Input>>,
    framing: Framing,
    header_spec: HeaderSpec,
    print: Print,
) -> Result<BlockScan> {
    let mut discovery = Discovery::new(context);
    // GNU sort refuses a directory, and knows no syntax.
    (discovery.is_plain, discovery.takes_directories) = (true, !framing.raw);
    let (sources, list) = discovery.next_list(inputs)?;
    discovery.finish()?;
    let layout = InputLayout::new(context, framing, header_spec, true);
    Sources { context: context.clone(), sources, list }.into_scan(layout, Some(print))
}

/// Splits `scan` into one line reader for each source. Also returns the lease on the memory of the list of sources.
pub fn into_lines(scan: BlockScan) -> (Vec<UnopenedLines>, Lease) {
    let unread = |source| UnopenedLines::of_source(source, scan.layout.clone(), scan.framing);
    (scan.sources.into_iter().map(unread).collect(), scan.list)
}

//! The inputs of `sort`: files and pipes that are never tallies.

use super::BlockScan;
use super::lines::UnopenedLines;
use crate::context::Context;
use crate::error::Result;
use crate::format::Framing;
use crate::input::Input;
use crate::input::header::layout::InputLayout;
use crate::input::header::{HeaderSpec, Print};
use crate::input::source::discover::Discovery;
use crate::input::source::list::Sources;
use crate::sys::memory::budget::Lease;

impl BlockScan {
    /// Gives `print` the header of the first input that is not empty.
    pub fn of_plain(
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
        framing: Framing,
        header_spec: HeaderSpec,
        print: Print,
    ) -> Result<Self> {
        let mut discovery = Discovery::new(context);
        discovery.is_plain = true;
        let (sources, list) = discovery.next_list(inputs)?;
        let layout = InputLayout::new(context, framing, header_spec, true);
        Sources { context: context.clone(), sources, list }.into_scan(layout, Some(print))
    }

    /// Each input by itself, and the lease on the memory of that list.
    pub fn into_unread(self) -> (Vec<UnopenedLines>, Lease) {
        let unread = |source| UnopenedLines::of_source(source, self.layout.clone(), self.framing);
        (self.sources.into_iter().map(unread).collect(), self.list)
    }
}

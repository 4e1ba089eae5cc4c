//! The inputs of `sort`: any bytes, taken as they are, after a header.

use std::sync::Arc;

use super::discover::Discovery;
use super::heading::{Heading, Print};
use super::lines::Unread;
use super::source::{Body, Source};
use super::{Framing, Input, Replay, Sources};
use crate::error::Result;
use crate::system::budget::Lease;
use crate::system::context::Context;

pub struct PlainSources {
    sources: Sources,
    /// For each file. A stream counts its own, once it is read.
    header_lines: Vec<u64>,
    pub framing: Framing,
}

impl PlainSources {
    /// Gives `print` the header of the first input that is not empty.
    pub fn open(
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
        heading: Heading,
        print: Print,
    ) -> Result<Self> {
        let mut discovery = Discovery::new(context);
        discovery.is_plain = true;
        let (mut sources, list) = discovery.next_list(inputs)?;
        let framing = Framing { terminator: heading.terminator, raw: true, words: false };
        let (mut is_due, heading) = (!heading.is_none(), Arc::new(heading));
        let mut header_lines = vec![0; sources.len()];
        for (Source { name, body, consumed, .. }, lines) in
            sources.iter_mut().zip(&mut header_lines)
        {
            match body {
                Body::File(file) if !heading.is_none() => {
                    let reader = Box::new(file.reader_from(file.open(name)?, file.text.start));
                    let mut print = |bytes: &[u8]| if is_due { print(bytes) } else { Ok(()) };
                    let header = heading.take(name, reader, &mut print)?;
                    (*consumed, *lines) = (file.text.start + header.bytes, header.lines);
                    is_due &= header.was_empty;
                }
                Body::Stream(stream) => {
                    let stream = stream.rest.get_mut();
                    stream.heading = Some(heading.clone());
                    // A later stream stays shut, since its writer may be waiting for an earlier one.
                    is_due = is_due && stream.open(name, print)?;
                }
                Body::File(_) | Body::Tally(_) => {}
            }
        }
        let sources = Sources { context: context.clone(), sources, list };
        Ok(Self { sources, header_lines, framing })
    }

    pub fn into_replay(self) -> Result<Replay> {
        self.sources.into_replay(self.framing)
    }

    /// Each input by itself, and the lease on the memory of that list.
    pub fn into_unread(self) -> (Vec<Unread>, Lease) {
        let Self { sources: Sources { sources, list, .. }, header_lines, framing } = self;
        let unread = |(source, lines)| Unread::of_source(source, lines, framing);
        (sources.into_iter().zip(header_lines).map(unread).collect(), list)
    }
}

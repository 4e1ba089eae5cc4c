//! A job's inputs before it knows how to read their text, since a tally among them may tell it.

use std::sync::Arc;

use super::discover::discover;
use super::source::{Body, Name, Source};
use super::{Framing, Input, Replay, positions};
use crate::error::{Error, ErrorKind, Result};
use crate::system::budget::Lease;
use crate::system::context::Context;
use crate::tally::TallyFile;

pub struct Sources {
    context: Context,
    sources: Vec<Source>,
    list: Lease,
}

impl Sources {
    pub fn open(
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Self> {
        let (sources, list) = discover(context, inputs)?;
        Ok(Self { context: context.clone(), sources, list })
    }

    /// The tally that `input` is.
    pub fn only_tally(context: &Context, input: Input) -> Result<Arc<TallyFile>> {
        let name = input.name();
        let is_directory = matches!(&name, Name::Path(path) if path.is_dir());
        let tally =
            if is_directory { None } else { Self::open(context, [Ok(input)])?.first_tally()? };
        tally.ok_or_else(|| {
            let message = format!(
                "cannot read {name}: it is not a tally; make one with `linemill count --save`"
            );
            Error::new(ErrorKind::Invalid, message)
        })
    }

    /// The first tally in a file, or else the one in the first stream. Later streams are left alone,
    /// since their writer may be waiting until the first has been read.
    pub fn first_tally(&self) -> Result<Option<Arc<TallyFile>>> {
        if let Some(tally) = self.sources.iter().find_map(Source::tally) {
            return Ok(Some(tally));
        }
        let Some((source, stream)) = self.sources.iter().find_map(|source| match &source.body {
            Body::Stream(stream) => Some((source, stream)),
            _ => None,
        }) else {
            return Ok(None);
        };
        stream.rest.lock().peek(&self.context, &source.name)?;
        Ok(source.tally())
    }

    pub fn into_replay(self, framing: Framing) -> Result<Replay> {
        let Self { context, mut sources, list } = self;
        sources.iter_mut().try_for_each(|source| source.settle_encoding(&context, framing))?;
        positions::set_room_aside(&mut sources)?;
        Ok(Replay { context, framing, sources, _list: list })
    }
}

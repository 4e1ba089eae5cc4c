//! The header of every input, for a job that gives each an output of its own. They lie in temporary space, since there
//! may be thousands.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use super::spec::Print;
use crate::context::Context;
use crate::error::Result;
use crate::store::checked_spill::CheckedSpill;
use crate::store::temp::TempSpace;
use crate::sys::KIB;
use crate::sys::memory::budget::Lease;

pub struct HeaderCopies {
    space: Arc<TempSpace>,
    state: Mutex<HeaderPlaces>,
    _places: Lease,
}

struct HeaderPlaces {
    /// The spill that takes the next header.
    spill: Option<Arc<CheckedSpill>>,
    places: Vec<Option<HeaderPlace>>,
}

#[derive(Clone)]
struct HeaderPlace {
    spill: Arc<CheckedSpill>,
    range: Range<u64>,
}

impl HeaderCopies {
    pub fn new(context: &Context, sources: usize) -> Result<Self> {
        let _places = context.budget.lease(sources * size_of::<HeaderPlace>())?;
        let state = Mutex::new(HeaderPlaces { spill: None, places: vec![None; sources] });
        Ok(Self { space: context.temp.clone(), state, _places })
    }

    /// Calls `read`, and keeps what it prints as the header of `source`.
    pub fn keep<T>(&self, source: usize, read: impl FnOnce(Print) -> Result<T>) -> Result<T> {
        let mut state = self.state.lock();
        // A job outlives a sample that has failed, so a spill is used again only if its last write has succeeded.
        let spill = state.spill.take().unwrap_or_else(|| Arc::new(CheckedSpill::new(&self.space)));
        let start = spill.length();
        let outcome = read(&mut |text| spill.append(text))?;
        state.places[source] =
            Some(HeaderPlace { range: start..spill.length(), spill: spill.clone() });
        state.spill = Some(spill);
        Ok(outcome)
    }

    pub fn print(&self, source: usize, print: Print) -> Result<()> {
        let Some(HeaderPlace { spill, range }) = self.state.lock().places[source].clone() else {
            return Ok(());
        };
        let mut buffer = [0; 4 * KIB];
        for start in range.clone().step_by(buffer.len()) {
            let length = (range.end - start).min(buffer.len() as u64) as usize;
            spill.read_at(&mut buffer[..length], start)?;
            print(&buffer[..length])?;
        }
        Ok(())
    }
}

//! The header of every input, for a job that gives each an output of its own. They lie in temporary space, since there
//! may be thousands.

use std::ops::Range;

use parking_lot::Mutex;

use super::spec::Print;
use crate::context::Context;
use crate::error::Result;
use crate::store::checked_spill::CheckedSpill;
use crate::sys::KIB;
use crate::sys::memory::budget::Lease;

pub struct HeaderCopies {
    spill: CheckedSpill,
    /// The place of each source's header in the spill.
    places: Mutex<Vec<Range<u64>>>,
    _places: Lease,
}

impl HeaderCopies {
    pub fn new(context: &Context, sources: usize) -> Result<Self> {
        let _places = context.budget.lease(sources * size_of::<Range<u64>>())?;
        Ok(Self {
            spill: CheckedSpill::new(&context.temp),
            places: Mutex::new(vec![0..0; sources]),
            _places,
        })
    }

    /// Calls `read`, and keeps what it prints as the header of `source`.
    pub fn keep<T>(&self, source: usize, read: impl FnOnce(Print) -> Result<T>) -> Result<T> {
        let mut places = self.places.lock();
        let start = self.spill.length();
        let outcome = read(&mut |text| self.spill.append(text))?;
        places[source] = start..self.spill.length();
        Ok(outcome)
    }

    pub fn print(&self, source: usize, print: Print) -> Result<()> {
        let (place, mut buffer) = (self.places.lock()[source].clone(), [0; 4 * KIB]);
        for start in place.clone().step_by(buffer.len()) {
            let length = (place.end - start).min(buffer.len() as u64) as usize;
            self.spill.read_at(&mut buffer[..length], start)?;
            print(&buffer[..length])?;
        }
        Ok(())
    }
}

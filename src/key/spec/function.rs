//! The function with which a program takes its own keys from records.

use std::fmt;
use std::sync::Arc;

type KeyFn = dyn Fn(&[u8], &mut dyn FnMut(&[u8])) + Send + Sync;

/// The closure given to [`Key::function`](super::Key::function). Two are equal only if they are clones of each other.
#[derive(Clone)]
pub struct KeyFunction(pub Arc<KeyFn>);

impl PartialEq for KeyFunction {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for KeyFunction {}

impl fmt::Debug for KeyFunction {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Function(..)")
    }
}

use std::error::Error;

use crate::BoxError;
use crate::fault::Fault;

/// What a handler may return. `Kind` only keeps the implementations apart.
#[diagnostic::on_unimplemented(
    message = "a handler cannot return `{Self}`",
    label = "unsupported return type",
    note = "return `()`, or `Result<(), E>` where `E` is an error type such as `anyhow::Error`"
)]
#[doc(hidden)]
pub trait HandlerResult<Kind> {
    fn judge(self) -> Result<(), Fault>;
}

#[diagnostic::do_not_recommend]
impl HandlerResult<()> for () {
    fn judge(self) -> Result<(), Fault> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<E: Into<BoxError>> HandlerResult<BoxError> for Result<(), E> {
    fn judge(self) -> Result<(), Fault> {
        self.map_err(|error| Fault::of(&*error.into()))
    }
}

#[diagnostic::do_not_recommend]
impl HandlerResult<Box<dyn Error>> for Result<(), Box<dyn Error>> {
    fn judge(self) -> Result<(), Fault> {
        self.map_err(|error| Fault::of(&*error))
    }
}

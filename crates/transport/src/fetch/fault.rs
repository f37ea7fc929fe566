//! The ways in which a fetch goes wrong.

use std::fmt::Display;
use std::time::Duration;

use crate::Attempt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The server has too many connections, and names a time to wait.
    Busy(Duration),
    /// No connection could be made.
    Refused,
    /// The server cannot read one of the outputs, and does not say which.
    Unavailable,
    /// No valid reply came.
    NoReply,
    /// The reply ended where a segment's header was due.
    Cut,
    BadId,
    WrongLength,
    WrongMap,
    WrongReduce,
    /// This segment was cut short or failed its checksum.
    Unreadable(Attempt),
    /// This output is damaged or gone, and asking again cannot help.
    Lost(Attempt),
}

#[derive(Debug)]
pub struct Failure {
    pub fault: Fault,
    pub cause: String,
}

impl Fault {
    pub fn because(self, cause: impl Display) -> Failure {
        Failure { fault: self, cause: cause.to_string() }
    }

    /// Whether the fault more likely lies in the requested outputs than in the network or the host.
    pub(super) fn is_read_error(self) -> bool {
        !matches!(self, Self::Busy(_) | Self::Refused | Self::Unavailable | Self::NoReply)
    }

    /// Whether a server that is being restarted could cause this fault.
    pub(super) fn is_connection_error(self) -> bool {
        matches!(self, Self::Refused | Self::NoReply | Self::Cut | Self::Unreadable(_))
    }
}
